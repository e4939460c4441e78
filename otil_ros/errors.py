"""The one error that users see."""


class OtilError(ValueError):
    """Input that cannot be used. The message names the cause and is shown with no traceback."""
