"""JSON and named arrays as safetensors bytes with a checksum. Nothing in them is executed."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from otil_ros.errors import DamagedError, OtilError

FORMAT = 3
UNCHECKED_FORMAT = 2
"""The format before checksums, which is still read."""


def pack(about: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> bytes:
    """The key `format`, and the array names `about` and `checksum`, are reserved."""
    whole = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    whole["about"] = np.frombuffer(json.dumps({**about, "format": FORMAT}).encode(), np.uint8)
    return safetensors.numpy.save(whole | {"checksum": np.frombuffer(_digest(whole), np.uint8)})


def unpack(data: bytes, source: object) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """What `pack` was given, with its `format`. An error names `source`."""
    try:
        arrays = safetensors.numpy.load(data)
        checksum = arrays.pop("checksum", None)
        if checksum is not None and checksum.tobytes() != _digest(arrays):
            raise ValueError("its checksum is wrong")
        about = json.loads(arrays.pop("about").tobytes())
        version = about["format"]
        if checksum is None and version == FORMAT:
            raise ValueError("its checksum is missing")
    except SafetensorError as error:
        raise DamagedError(source, f"it is cut off, or no safetensors file ({error})") from error
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise DamagedError(source, error) from error
    if version not in (UNCHECKED_FORMAT, FORMAT):
        raise OtilError(
            f"{source} has format {version}, and this version reads {UNCHECKED_FORMAT} and {FORMAT}"
        )
    return about, arrays


def require_plausible_weights(arrays: Mapping[str, np.ndarray], source: object) -> None:
    """Refuse a policy with no checksum whose weights training cannot have left.

    A lost disk block reads as a run of one value, and noise or a flip in an exponent as a huge
    weight. A flip in a low bit cannot be seen.
    """
    for name, array in arrays.items():
        if name.startswith(("weight", "bias")):
            values = array.ravel()
            changes = np.flatnonzero(values[1:] != values[:-1])
            if 16 <= np.diff(changes, prepend=-1, append=len(values) - 1).max() < len(values):
                raise DamagedError(source, f"part of `{name}` is blank")
            if not (np.abs(values) < 1e4).all():
                raise DamagedError(source, f"`{name}` has a value that is out of all range")


def _digest(arrays: Mapping[str, np.ndarray]) -> bytes:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(json.dumps([name, array.dtype.name, array.shape]).encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.digest()
