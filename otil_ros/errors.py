"""The one error that users see."""


class OtilError(ValueError):
    """Input that cannot be used. The message names the cause and is shown with no traceback."""


def explain(error: Exception) -> str:
    """One line for an OtilError, or for a file that cannot be read or written."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
