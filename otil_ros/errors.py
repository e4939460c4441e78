"""The errors that users see."""


class OtilError(ValueError):
    """Input that cannot be used. The message names the cause and is shown with no traceback."""


class DamagedError(OtilError):
    """Stored or sent data that is not as it was written."""

    def __init__(self, source: object, cause: object) -> None:
        super().__init__(source, f"it has no {cause}" if isinstance(cause, KeyError) else cause)

    def __str__(self) -> str:
        return "{} is damaged: {}".format(*self.args)


def explain(error: Exception) -> str:
    """One line for an OtilError, or for a file that cannot be read or written."""
    if isinstance(error, OSError) and error.strerror:
        return readable(f"{error.filename}: {error.strerror}" if error.filename else error.strerror)
    return readable(error)


def readable(name: object) -> str:
    """Text that a plot, a page or a ROS message can hold, though a file's name is not UTF-8."""
    return str(name).encode(errors="backslashreplace").decode()
