"""The users of a live graph that are not one of the five nodes."""
