"""An episode, and how it is stored and sent."""
