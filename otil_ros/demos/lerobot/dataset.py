"""The files of a LeRobot data set, in formats 2.0, 2.1 and 3.0."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.errors import OtilError

INFO = "meta/info.json"
STATE, SCENE, ACTION = "observation.state", "observation.environment_state", "action"
MAX_BYTES = 2**31  # Of the numbers that are read, unpacked.
MAX_COLUMNS = 100_000
_POINTER = b"version https://git-lfs"


@dataclass(frozen=True)
class Column:
    """One number of a feature."""

    feature: str
    index: int
    name: str | None

    @property
    def is_action(self) -> bool:
        return self.feature.startswith(ACTION)

    def __str__(self) -> str:
        return f"{self.feature}[{self.index if self.name is None else self.name}]"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Blame `path` for whatever goes wrong in reading it."""
    try:
        yield
    except OtilError:
        raise
    except ImportError as error:
        raise OtilError(f"{path} is LeRobot's: install the `lerobot` extra ({error})") from error
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        if path.is_file():
            with path.open("rb") as file:
                if file.read(len(_POINTER)) == _POINTER:
                    cause = "it is only a Git LFS pointer: run `git lfs pull`"
        raise OtilError(f"{path} cannot be read as part of a LeRobot data set: {cause}") from error


class DataSet:
    """Rows are frames, in the order of their episodes. A feature is read when first asked for."""

    def __init__(self, root: Path) -> None:
        self.root = root
        with reading(root / INFO):
            self.info: dict[str, Any] = json.loads((root / INFO).read_bytes())
            self.version = str(self.info["codebase_version"])
            if not self.version.startswith(("v2.", "v3.")):
                raise ValueError(f"its format is {self.version}, and v2 and v3 are read")
            if (storage := self.info.get("storage_format") or "lerobot") != "lerobot":
                raise ValueError(f"it is stored as {storage}, and only Parquet is read")
            self.fps = float(self.info["fps"])
            if not 0.1 <= self.fps <= 10_000:
                raise ValueError(f"its fps is {self.fps:g}")
            self.features: dict[str, dict[str, Any]] = self.info["features"]
            kinds = {key: str(feature["dtype"]) for key, feature in self.features.items()}
            self.cameras = [key for key, kind in kinds.items() if kind in ("video", "image")]
            self._widths = {
                key: math.prod(map(int, self.features[key]["shape"]))
                for key, kind in kinds.items()
                if key.startswith(("observation", ACTION))
                and kind.startswith(("float", "int", "uint", "bool"))
                and len(self.features[key]["shape"]) < 2
            }
            if sum(map(abs, self._widths.values())) > MAX_COLUMNS:
                raise ValueError(f"the limit is {MAX_COLUMNS:,} numbers in a frame")
            self.columns = [
                Column(key, index, name)
                for key, width in self._widths.items()
                for index, name in enumerate(_names(self.features[key].get("names"), width))
            ]
        self.files = sorted(root.glob("data/**/[!.]*.parquet"))
        if not self.files:
            raise OtilError(f"{root} is a LeRobot data set with no .parquet file under data/")
        self._read: dict[str, Floats] = {}

    def of(self, feature: str) -> list[Column]:
        return [column for column in self.columns if column.feature == feature]

    def values(self, column: Column) -> Floats:
        if column.feature not in self._read:
            stacked = self._stack(column.feature, self._widths[column.feature])
            self._read[column.feature] = stacked[self.order]
        values = self._read[column.feature][:, column.index]
        if not np.isfinite(values).all():
            episode, frame = self._index[self.order[np.isfinite(values).argmin()]]
            raise OtilError(
                f"{self.root}: {column} is a NaN or an infinity "
                f"at frame {frame} of episode {episode}"
            )
        return values

    def matrix(self, columns: Sequence[Column]) -> Floats:
        return np.array([self.values(c) for c in columns]).reshape(-1, len(self.order)).T

    @cached_property
    def order(self) -> Indices:
        """For each row, its place in the files laid end to end."""
        return np.lexsort(self._index.T[::-1])

    @cached_property
    def episodes(self) -> dict[int, slice]:
        """The rows of each episode, by its number."""
        numbers, frames = self._index[self.order].T
        if not len(numbers):
            raise OtilError(f"{self.root} holds no episode")
        is_new = np.diff(numbers) != 0
        if (wrong := np.flatnonzero(~is_new & (np.diff(frames) != 1))).size:
            at = wrong[0]
            raise OtilError(
                f"{self.root}: in episode {numbers[at]}, "
                f"frame {frames[at + 1]} follows frame {frames[at]}"
            )
        cuts = [0, *(np.flatnonzero(is_new) + 1).tolist(), len(numbers)]
        return {int(numbers[first]): slice(first, end) for first, end in pairwise(cuts)}

    @property
    def task(self) -> str:
        """The first task's text, which a policy that reads language is given."""
        old, new = self.root / "meta/tasks.jsonl", self.root / "meta/tasks.parquet"
        if old.is_file():
            with reading(old):
                return str(json.loads(old.read_bytes().splitlines()[0])["task"])
        with reading(new):
            from pyarrow import parquet

            first = parquet.ParquetFile(new).read().to_pylist()[0]
            return str(first.get("task") or first["__index_level_0__"])

    @cached_property
    def sizes(self) -> list[int]:
        """The rows in each file."""
        sizes = []
        for path in self.files:
            with reading(path):
                from pyarrow import parquet

                sizes.append(parquet.read_metadata(path).num_rows)
        return sizes

    @cached_property
    def _index(self) -> Indices:
        both = [self._stack(key, 1) for key in ("episode_index", "frame_index")]
        return np.hstack(both).astype(np.intp)

    def _stack(self, feature: str, width: int) -> Floats:
        held = sum(array.nbytes for array in self._read.values())
        if held + 8 * width * sum(self.sizes) > MAX_BYTES:
            raise OtilError(f"{self.root} is too large: the limit is {MAX_BYTES // 2**30} GiB")
        parts = []
        for path, size in zip(self.files, self.sizes, strict=True):
            with reading(path):
                import pyarrow as pa
                from pyarrow import parquet

                with parquet.ParquetFile(path) as file:
                    array = file.read([feature], use_threads=False)[feature].combine_chunks()
                while pa.types.is_nested(array.type):
                    array = array.flatten()
                if len(array) != size * width:
                    raise ValueError(f"{feature} does not have {width} number(s) in each frame")
                parts.append(array.to_numpy(zero_copy_only=False).astype(np.float64))
        return np.concatenate(parts).reshape(-1, width)


def _names(given: Any, width: int) -> Sequence[str | None]:
    """Names come as a list, a list within a list, lists by group, or places by name."""
    if isinstance(given, dict):
        are_places = all(isinstance(place, int) for place in given.values())
        given = sorted(given, key=given.__getitem__) if are_places else list(given.values())
    groups = [each if isinstance(each, list) else [each] for each in given or []]
    names = [str(name) for group in groups for name in group]
    return names if len(names) == width else [None] * width
