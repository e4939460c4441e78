import numpy as np
import pytest
import safetensors.numpy

from otil_ros.errors import DamagedError, OtilError
from otil_ros.packing import pack, unpack

ARRAYS = {
    "turned": np.arange(6.0).reshape(2, 3).T,
    "scalar": np.array(3, np.float32),
    "empty": np.zeros((4, 0)),
    "mask": np.array([True, False]),
}
DATA = pack({"steps": 5}, ARRAYS)


def assert_whole(data):
    about, arrays = unpack(data, "the file")
    assert about == {"steps": 5, "format": 3}
    assert arrays.keys() == ARRAYS.keys()
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(arrays[name], array, strict=True)


def test_arrays_keep_their_values_shapes_and_types():
    assert_whole(DATA)


def test_no_flipped_bit_changes_what_is_read():
    refused = 0
    for bit in range(8 * len(DATA)):
        data = bytearray(DATA)
        data[bit // 8] ^= 1 << bit % 8
        try:
            assert_whole(bytes(data))
        except DamagedError:
            refused += 1
    assert refused > 0.99 * 8 * len(DATA)


def test_every_cut_is_named():
    for length in range(len(DATA)):
        with pytest.raises(DamagedError, match="the file is damaged"):
            unpack(DATA[:length], "the file")


def test_another_format_is_not_taken_for_damage():
    data = safetensors.numpy.save({"about": np.frombuffer(b'{"format": 9}', np.uint8)})
    with pytest.raises(OtilError, match="has format 9") as caught:
        unpack(data, "the file")
    assert not isinstance(caught.value, DamagedError)
