"""Writes episodes as a LeRobot data set, in format 3.0."""

import json
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import chain
from pathlib import Path
from secrets import token_hex
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import parquet

from otil_ros.arrays import Floats
from otil_ros.demos.lerobot.dataset import INFO
from otil_ros.demos.lerobot.features import Features
from otil_ros.demos.lerobot.names import camera_key
from otil_ros.episodes.episode import Episode
from otil_ros.errors import OtilError

Frames = Callable[[Episode], Iterable[NDArray[np.uint8]]]
"""One camera's RGB frame at each step of an episode."""

CHUNK = 1000
DATA = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
VIDEO = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
_QUANTILES = (1, 10, 50, 90, 99)


def write_lerobot(
    folder: Path,
    episodes: Sequence[Episode],
    features: Features,
    task: str,
    cameras: Mapping[str, Frames] | None = None,
) -> None:
    """The folder appears whole or not at all. `cameras` are by topic."""
    require_new(folder)
    folder = folder.resolve()
    keys = {camera_key(topic): frames for topic, frames in (cameras or {}).items()}
    if len(keys) < len(cameras or {}):
        raise OtilError(f"the cameras {', '.join(cameras or {})} would share a name in LeRobot")
    partial = folder.with_name(f".{folder.name}.{token_hex(4)}")
    try:
        _write(partial, episodes, features, task, keys)
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def require_new(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise OtilError(f"{folder} exists, and a data set is never overwritten: name a new folder")


def _write(
    root: Path,
    episodes: Sequence[Episode],
    features: Features,
    task: str,
    cameras: Mapping[str, Frames],
) -> None:
    fps = int(features.rate) if features.rate == int(features.rate) else features.rate
    described, first = features.described(), 0
    tables: list[dict[str, Any]] = []
    rows: list[dict[str, Any]] = []
    pixels: dict[str, list[Floats]] = {key: [] for key in cameras}
    for number, episode in enumerate(episodes):
        steps = np.arange(len(episode))
        values = features.values(episode)
        table: dict[str, Any] = {key: part.astype(np.float32) for key, part in values.items()}
        table |= {
            "timestamp": (steps / fps).astype(np.float32),
            "frame_index": steps,
            "episode_index": np.full(len(steps), number),
            "index": first + steps,
            "task_index": 0 * steps,
        }
        stats = {key: _stats(part.reshape(len(steps), -1)) for key, part in table.items()}
        row = {"episode_index": number, "tasks": [task], "length": len(steps)}
        row |= {"dataset_from_index": first, "dataset_to_index": (first := first + len(steps))}
        for place in ("data", "meta/episodes"):
            row |= {f"{place}/chunk_index": 0, f"{place}/file_index": 0}
        for key, frames in cameras.items():
            where = dict(zip(("chunk_index", "file_index"), divmod(number, CHUNK), strict=True))
            path = _made(root / VIDEO.format(video_key=key, **where))
            size = described[key]["shape"][:2] if key in described else None
            described[key], sample = _write_video(path, frames(episode), fps, size)
            pixels[key].append(sample)
            stats[key] = _stats(sample, len(steps))
            times = {"from_timestamp": 0.0, "to_timestamp": len(steps) / fps}
            row |= {f"videos/{key}/{name}": value for name, value in (where | times).items()}
        row |= {f"stats/{key}/{name}": v for key in stats for name, v in stats[key].items()}
        tables.append(table)
        rows.append(row)

    whole = {key: np.concatenate([table[key] for table in tables]) for key in tables[0]}
    stats = {key: _stats(part.reshape(first, -1)) for key, part in whole.items()}
    stats |= {key: _stats(np.concatenate(samples), first) for key, samples in pixels.items()}
    for key in whole.keys() - described.keys():
        described[key] = {"dtype": str(whole[key].dtype), "shape": [1], "names": None}
    data = pa.table({key: _column(part) for key, part in whole.items()})
    with parquet.ParquetWriter(
        _made(root / DATA.format(chunk_index=0, file_index=0)), data.schema
    ) as writer:
        for row in rows:
            writer.write_table(data.slice(row["dataset_from_index"], row["length"]))
    listing = _made(root / "meta/episodes/chunk-000/file-000.parquet")
    parquet.write_table(pa.Table.from_pylist(rows), listing)
    parquet.write_table(_tasks(task), root / "meta/tasks.parquet")
    (root / "meta/stats.json").write_text(json.dumps(stats))
    info = {
        "codebase_version": "v3.0",
        "robot_type": features.robot_type,
        "total_episodes": len(episodes),
        "total_frames": first,
        "total_tasks": 1,
        "chunks_size": CHUNK,
        "fps": fps,
        "splits": {"train": f"0:{len(episodes)}"},
        "data_path": DATA,
        "video_path": VIDEO if cameras else None,
        "features": {key: described[key] for key in (*whole, *cameras)},
    }
    (root / INFO).write_text(json.dumps(info, indent=2))


def _made(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _column(values: Any) -> Any:
    """LeRobot stores a feature of one number as that number."""
    flat = pa.array(values.ravel())
    width = values.size // len(values)
    return flat if width == 1 else pa.FixedSizeListArray.from_arrays(flat, width)


def _stats(values: Any, count: int | None = None) -> dict[str, Any]:
    values = values.astype(np.float64)
    stats = {name: getattr(values, name)(axis=0) for name in ("min", "max", "mean", "std")}
    quantiles = np.percentile(values, _QUANTILES, axis=0)
    stats |= {f"q{at:02d}": each for at, each in zip(_QUANTILES, quantiles, strict=True)}
    return {name: each.tolist() for name, each in stats.items()} | {"count": [count or len(values)]}


def _tasks(task: str) -> Any:
    """LeRobot reads this with pandas, and needs the text to be the index."""
    columns = [
        {"name": name, "field_name": name, "pandas_type": kind, "numpy_type": dtype}
        | {"metadata": None}
        for name, kind, dtype in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
    ]
    about = {"index_columns": ["task"], "column_indexes": [], "columns": columns}
    return pa.table({"task_index": [0], "task": [task]}, metadata={"pandas": json.dumps(about)})


def _write_video(
    path: Path, frames: Iterable[NDArray[np.uint8]], fps: float, size: list[int] | None
) -> tuple[dict[str, Any], Floats]:
    """Returns the feature's description, and some pixels, of shape (pixels, 3, 1, 1) in [0, 1]."""
    import av

    rest = iter(frames)
    first = next(rest)
    height, width = size or (side // 2 * 2 for side in first.shape[:2])
    samples = []
    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        # Training reads frames in any order, so every second one is a key frame.
        options = {"g": "2", "crf": "20", "preset": "veryfast"}
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1000), options)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = width, height, "yuv420p"
        for at, frame in enumerate(chain([first], rest)):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
            if at % 10 == 0:
                samples.append(frame[:: height // 16 + 1, :: width // 16 + 1].reshape(-1, 3, 1, 1))
        container.mux(stream.encode())
    info = {"height": height, "width": width, "codec": "h264", "pix_fmt": "yuv420p", "fps": fps}
    info |= {"is_depth_map": False, "channels": 3}
    feature = {
        "dtype": "video",
        "shape": [height, width, 3],
        "names": ["height", "width", "channels"],
        "info": {f"video.{key}": value for key, value in info.items()} | {"has_audio": False},
    }
    return feature, np.concatenate(samples) / 255
