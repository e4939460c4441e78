"""Reads a run's two text files, which people and full disks may have changed."""

import json
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from otil_ros.errors import DamagedError, OtilError

FORMAT = 1
_NUMBER, _NOTHING = (int, float), type(None)
_ABOUT = {
    "id": int,
    "signature": dict,
    "algo": str,
    "seed": int,
    "start": (str, _NOTHING),
    "folder": str,
    "robot": dict,
    "env": str,
    "env_arguments": dict,
    "demos": list,
    "reward": dict,
    "settings": dict,
}
_ROW = {
    "mean_reward": _NUMBER,
    "distance": _NUMBER,
    "corrected": int,
    "outcome": str,
    "trial": bool,
}


class _Keys(dict[str, Any]):
    def __init__(self, path: Path, values: dict[str, Any]) -> None:
        super().__init__(values)
        self._path = path

    def __missing__(self, key: str) -> NoReturn:
        raise DamagedError(self._path, KeyError(key))


def read_about(path: Path) -> dict[str, Any]:
    """Asking the result for a key that it lacks, at any depth, is an error that names the file."""
    if not path.is_file():
        raise OtilError(f"{path.parent} is not a run's folder: it has no run.json")
    try:
        about = json.loads(path.read_bytes(), object_hook=partial(_Keys, path))
    except (ValueError, RecursionError) as error:
        raise DamagedError(path, error) from error
    if not isinstance(about, dict):
        raise DamagedError(path, "it is no JSON object")
    if about["format"] != FORMAT:
        raise OtilError(f"{path} has format {about['format']}, and this version reads {FORMAT}")
    if key := _mistyped(about, _ABOUT):
        raise DamagedError(path, f"its {key!r} cannot be {about[key]!r}")
    return about


def read_history(path: Path) -> list[dict[str, Any]]:
    """A bad row costs only itself."""
    read = [*filter(None, map(_row, path.read_bytes().splitlines() if path.exists() else []))]
    usual = {key for key in _ROW if 2 * sum(key in row for row in read) >= len(read)}
    rows: list[dict[str, Any]] = []
    for row in read:
        if usual <= row.keys():
            while rows and rows[-1]["steps"] > row["steps"] - row["length"]:
                rows.pop()
            rows.append(row)
    return rows


def _row(line: bytes) -> dict[str, Any] | None:
    try:
        row = json.loads(line)
        is_valid = 0 < row["length"] <= row["steps"] < 2**53 and not _mistyped(row, _ROW)
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return row if is_valid else None


def _mistyped(values: dict[str, Any], types: dict[str, Any]) -> str | None:
    return next((k for k in values if k in types and not isinstance(values[k], types[k])), None)
