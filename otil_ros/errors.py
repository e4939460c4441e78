"""The errors that users see."""

_ROS = "source ROS 2, or install the `ros` extra"
_CAMERA = "install the `camera` extra"
_FIXES = {
    **dict.fromkeys(("rclpy", "rcl_interfaces", "std_srvs", "diagnostic_msgs"), _ROS),
    **dict.fromkeys(("onnxruntime", "onnxscript", "timm", "huggingface_hub"), _CAMERA),
    "cv2": "run `pip install opencv-python-headless`",
    "mink": "run `pip install mink`, on Python 3.11 or newer",
    "pyarrow": "install the `lerobot` extra",
}


class OtilError(ValueError):
    """Input that cannot be used. The message names the cause and is shown with no traceback."""


class DamagedError(OtilError):
    """Stored or sent data that is not as it was written."""

    def __init__(self, source: object, cause: object) -> None:
        super().__init__(source, f"it has no {cause}" if isinstance(cause, KeyError) else cause)

    def __str__(self) -> str:
        return "{} is damaged: {}".format(*self.args)


def explain(error: Exception) -> str:
    """One line for an OtilError, a file that cannot be read or written, or a missing package."""
    if isinstance(error, ModuleNotFoundError):
        name = str(error.name).partition(".")[0]
        return f"{error.name} is not installed: {_FIXES.get(name, 'run `pip install .`')}"
    if isinstance(error, OSError) and error.strerror:
        return readable(f"{error.filename}: {error.strerror}" if error.filename else error.strerror)
    return readable(error)


def readable(name: object) -> str:
    """Text that a plot, a page or a ROS message can hold, though a file's name is not UTF-8."""
    return str(name).encode(errors="backslashreplace").decode()
