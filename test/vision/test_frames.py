import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from otil_ros.errors import OtilError
from otil_ros.vision.frames import decode

R, G, B = 200, 120, 40
Y, U, V = 132, 81, 169  # The same colour, by BT.601.


def image(encoding, rows, width=8, height=8, padding=0, is_bigendian=0):
    rows = np.ascontiguousarray(rows).view(np.uint8).reshape(len(rows), -1)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=255)
    return SimpleNamespace(**locals(), step=rows.shape[1], data=rows.ravel())


def tiled(*lines, dtype="u1", times=(8, 8)):
    return np.tile(np.array(lines), times).astype(dtype)


RAW = {
    "rgb8": tiled([R, G, B]),
    "bgr8": tiled([B, G, R]),
    "rgba8": tiled([R, G, B, 9]),
    "bgra8": tiled([B, G, R, 9]),
    "bgr16": tiled([B << 8, G << 8, R << 8], dtype="<u2"),
    "yuv422": tiled([U, Y, V, Y], times=(8, 4)),
    "yuv422_yuy2": tiled([Y, U, Y, V], times=(8, 4)),
    "nv21": np.vstack([tiled([Y]), tiled([V, U], times=(4, 4))]),
    "nv12": np.vstack([tiled([Y]), tiled([U, V], times=(4, 4))]),
    "bayer_rggb8": tiled([R, G], [G, B], times=(4, 4)),
    "bayer_bggr8": tiled([B, G], [G, R], times=(4, 4)),
    "bayer_gbrg8": tiled([G, B], [R, G], times=(4, 4)),
    "bayer_grbg8": tiled([G, R], [B, G], times=(4, 4)),
}


@pytest.mark.parametrize("padding", [0, 6])
@pytest.mark.parametrize("encoding", RAW)
def test_every_encoding_gives_the_same_colour(encoding, padding):
    frame = decode(image(encoding, RAW[encoding], padding=padding))
    assert frame.shape == (8, 8, 3)
    assert np.abs(frame - np.array([R, G, B])).max() <= 3


def test_grey_in_either_byte_order():
    assert (decode(image("mono8", tiled([G]))) == G).all()
    assert (decode(image("mono16", tiled([G << 8], dtype=">u2"), is_bigendian=1)) == G).all()


def packed(form, suffix, pixels, header=b""):
    data = header + cv2.imencode(suffix, pixels)[1].tobytes()
    return SimpleNamespace(format=form, data=np.frombuffer(data, np.uint8))


@pytest.mark.parametrize(
    "message",
    [
        packed("jpeg", ".jpg", RAW["bgr8"].reshape(8, 8, 3)),
        packed("rgb8; jpeg compressed bgr8", ".jpg", RAW["bgr8"].reshape(8, 8, 3)),
        packed("bgr8; png compressed rgb8", ".png", RAW["rgb8"].reshape(8, 8, 3)),
        packed("bayer_rggb8; png compressed ", ".png", RAW["bayer_rggb8"]),
    ],
)
def test_compressed(message):
    assert np.abs(decode(message) - np.array([R, G, B])).max() <= 3


def test_depth_is_the_same_however_it_comes():
    millimetres = tiled([805], dtype="<u2")
    frames = [
        decode(image("16UC1", millimetres)),
        decode(image("32FC1", tiled([0.805], dtype="<f4"))),
        decode(packed("16UC1; compressedDepth png", ".png", millimetres, bytes(12))),
        decode(
            packed("32FC1; compressedDepth", ".png", millimetres, struct.pack("<iff", 0, 644, 5))
        ),
    ]
    assert frames[0].any()
    assert all(np.array_equal(frame, frames[0]) for frame in frames)
    assert not decode(image("32FC1", tiled([np.nan], dtype="<f4"))).any()


def test_what_cannot_be_read_is_named():
    with pytest.raises(OtilError, match="'cmyk8' is none of rgb8"):
        decode(image("cmyk8", RAW["rgba8"]))
    with pytest.raises(OtilError, match="too few for 8 x 9"):
        decode(image("rgb8", RAW["rgb8"], height=9))
    with pytest.raises(OtilError, match="video packets"):
        decode(SimpleNamespace(format="h264", data=np.ones(50, np.uint8)))


@given(st.sampled_from([*RAW, "16UC1"]), *[st.integers(0, 13)] * 3)
def test_any_size_is_decoded_or_refused(encoding, width, height, padding):
    try:
        frame = decode(image(encoding, RAW["rgb8"], width, height, padding))
    except OtilError:
        return
    assert frame.dtype == np.uint8
    assert frame.shape[1:] == (width, 3)
