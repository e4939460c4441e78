"""Image messages to RGB frames, and back. OpenCV does the conversions."""

import re
import struct
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from otil_ros.errors import OtilError

Frame = NDArray[np.uint8]
"""Rows, columns, RGB."""

WORK_WIDTH = 320
MAX_PIXELS = 50_000_000
DEPTH_RANGE = 2.55  # Metres that the colours of a depth image span.

# OpenCV names a Bayer pattern by its second row, and ROS by its first.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2RGB,
    "bggr": cv2.COLOR_BayerRG2RGB,
    "gbrg": cv2.COLOR_BayerGR2RGB,
    "grbg": cv2.COLOR_BayerGB2RGB,
}
_COLOURS: dict[str, tuple[int, int | None]] = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    **{f"bayer_{pattern}": (1, code) for pattern, code in _BAYER.items()},
}
_ENCODINGS: dict[str, tuple[str, int, int | None]] = {
    **{f"{name}8": ("u1", *rest) for name, rest in _COLOURS.items()},
    **{f"{name}16": ("u2", *rest) for name, rest in _COLOURS.items()},
    **{f"8UC{_COLOURS[name][0]}": ("u1", *_COLOURS[name]) for name in ("mono", "bgr", "bgra")},
    **dict.fromkeys(("yuv422", "uyvy"), ("u1", 2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), ("u1", 2, cv2.COLOR_YUV2RGB_YUY2)),
    "nv21": ("u1", 1, cv2.COLOR_YUV2RGB_NV21),
    "nv12": ("u1", 1, cv2.COLOR_YUV2RGB_NV12),
    "16UC1": ("u2", 1, None),
    "32FC1": ("f4", 1, None),
}


def decode(message: Any) -> Frame:
    """The frame in an Image or a CompressedImage. Depth comes as colours."""
    if isinstance(message, np.ndarray):  # A data set's video gives frames.
        return message
    try:
        return _unpacked(message) if hasattr(message, "format") else _converted(message)
    except (cv2.error, struct.error) as error:
        raise OtilError("its size does not suit its encoding") from error


def _converted(message: Any) -> Frame:
    if message.encoding not in _ENCODINGS:
        raise OtilError(f"its encoding {message.encoding!r} is none of {', '.join(_ENCODINGS)}")
    item, channels, code = _ENCODINGS[message.encoding]
    dtype = np.dtype((">" if message.is_bigendian else "<") + item)
    rows = message.height * 3 // 2 if message.encoding.startswith("nv") else message.height
    row = message.width * channels * dtype.itemsize
    if not 0 < rows * message.width <= MAX_PIXELS:
        raise OtilError(f"it has {message.width} x {message.height} pixels")
    if message.step < row or len(message.data) < rows * message.step:
        raise OtilError(
            f"{len(message.data)} bytes in rows of {message.step} are too few for "
            f"{message.width} x {message.height} pixels of {message.encoding}"
        )
    padded = np.frombuffer(message.data, np.uint8, rows * message.step).reshape(rows, -1)
    pixels = np.ascontiguousarray(padded[:, :row]).view(dtype).reshape(rows, -1, channels)
    if message.encoding in ("16UC1", "32FC1"):
        return _depth(pixels[..., 0] / (1000 if item == "u2" else 1))
    frame: Any = (pixels >> 8).astype(np.uint8) if item == "u2" else pixels
    return np.asarray(frame if code is None else cv2.cvtColor(frame, code))


def _unpacked(message: Any) -> Frame:
    data, is_depth = np.frombuffer(message.data, np.uint8), "compressedDepth" in message.format
    packed = data[12:] if is_depth else data
    flags = cv2.IMREAD_ANYDEPTH if is_depth else cv2.IMREAD_COLOR
    pixels: Any = cv2.imdecode(packed, flags) if len(packed) else None
    if pixels is None:
        raise OtilError(
            f"its {message.format!r} data is not one whole JPEG or PNG; video packets and RVL "
            "cannot be read, so use the raw or the `compressed` topic"
        )
    if is_depth and message.format.startswith("32FC1"):
        scale, offset = struct.unpack_from("<ff", data[4:12].tobytes())
        with np.errstate(divide="ignore", invalid="ignore"):
            return _depth(np.where(pixels, scale / (pixels - offset), 0))
    if is_depth:
        return _depth(pixels / 1000)
    if mosaic := re.match(
        rf"bayer_({'|'.join(_BAYER)})\d+; \w+ compressed *(mono|$)", message.format
    ):
        return np.asarray(cv2.cvtColor(pixels[..., 0].copy(), _BAYER[mosaic[1]]))
    is_swapped = message.format.endswith("compressed rgb8")
    return np.asarray(pixels if is_swapped else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB))


def _depth(metres: Any) -> Frame:
    metres = np.nan_to_num(metres, posinf=0, neginf=0)
    levels = (np.clip(metres / DEPTH_RANGE, 0, 1) * 255).astype(np.uint8)
    frame = cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_TURBO), cv2.COLOR_BGR2RGB)
    frame[metres <= 0] = 0
    return np.asarray(frame)


def fill(message: Any, frame: Frame) -> None:
    """Put a frame into an Image, as rgb8, or into a CompressedImage, as JPEG."""
    if hasattr(message, "format"):
        message.format, message.data = "rgb8; jpeg compressed bgr8", to_jpeg(frame, 80)
    else:
        message.height, message.width, _ = frame.shape
        message.encoding, message.step, message.data = "rgb8", 3 * message.width, frame.ravel()


def shrunk(frame: Frame, width: int = WORK_WIDTH) -> Frame:
    """The frame at a given width, in its own proportions."""
    if frame.shape[1] == width:
        return frame
    size = width, max(round(width * frame.shape[0] / frame.shape[1]), 1)
    return np.asarray(cv2.resize(frame, size, interpolation=cv2.INTER_AREA))


def to_jpeg(frame: Frame, quality: int = 95) -> NDArray[np.uint8]:
    options = [cv2.IMWRITE_JPEG_QUALITY, quality]
    if quality > 90:  # Keep the colour of every pixel.
        options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    return cv2.imencode(".jpg", cv2.cvtColor(frame, cv2.COLOR_RGB2BGR), options)[1].ravel()


def from_jpeg(data: NDArray[np.uint8]) -> Frame:
    pixels: Any = cv2.imdecode(data, cv2.IMREAD_COLOR)
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB))
