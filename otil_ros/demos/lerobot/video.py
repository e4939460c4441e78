"""The frames of a data set's cameras: in video files, or as pictures among the numbers."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from otil_ros.arrays import Indices
from otil_ros.demos.lerobot.dataset import INFO, DataSet, reading
from otil_ros.errors import OtilError
from otil_ros.vision.frames import Frame, from_jpeg


class Videos:
    def __init__(self, dataset: DataSet) -> None:
        self._dataset = dataset

    def frames(self, camera: str, episode: int, wanted: Indices) -> Iterator[Frame]:
        """The frames of an episode with the numbers `wanted`, which must not fall."""
        if self._dataset.features[camera]["dtype"] == "image":
            return self._pictures(camera, episode, wanted)
        path, start = self._locate(camera, episode)
        if not path.is_file():
            raise OtilError(
                f"{path} is missing: fetch the data set's videos, "
                "or take the camera out of the robot file"
            )
        return self._decoded(path, start, wanted)

    def _decoded(self, path: Path, start: float, wanted: Indices) -> Iterator[Frame]:
        fps, done = self._dataset.fps, 0
        with reading(path):
            import av

            try:
                with path.open("rb") as file, av.open(file, "r", format="mp4") as container:
                    stream: Any = container.streams.video[0]
                    container.seek(int(start / stream.time_base), stream=stream)
                    for frame in container.decode(stream):
                        number = round((frame.time - start) * fps)
                        if (due := int(np.searchsorted(wanted, number, "right"))) > done:
                            yield from [frame.to_ndarray(format="rgb24")] * (due - done)
                            if (done := due) == len(wanted):
                                return
            except av.FFmpegError as error:
                raise ValueError(error.strerror) from error
            raise ValueError(f"it ends before {start + wanted[done] / fps:.2f} s")

    def _pictures(self, camera: str, episode: int, wanted: Indices) -> Iterator[Frame]:
        from pyarrow import parquet

        dataset = self._dataset
        rows = dataset.order[dataset.episodes[episode]][wanted]
        firsts = np.cumsum([0, *dataset.sizes])
        at = int(np.searchsorted(firsts, rows[0], "right")) - 1
        path, first, done = dataset.files[at], firsts[at], 0
        with reading(path), parquet.ParquetFile(path) as file:
            for batch in file.iter_batches(64, columns=[camera]):
                while done < len(rows) and rows[done] < first + len(batch):
                    data = batch[camera][int(rows[done] - first)]["bytes"].as_py()
                    yield _picture(data)
                    done += 1
                if done == len(rows):
                    return
                first += len(batch)
            raise ValueError(f"episode {episode} does not end in it")

    def _locate(self, camera: str, episode: int) -> tuple[Path, float]:
        """The file, and the second at which the episode starts in it."""
        info, root, start = self._dataset.info, self._dataset.root, 0.0
        with reading(root / INFO):
            if self._dataset.version.startswith("v2."):
                keys = {"episode_chunk": episode // info["chunks_size"], "episode_index": episode}
            elif row := self._episodes.get(episode):
                keys = {key: row[f"videos/{camera}/{key}"] for key in ("chunk_index", "file_index")}
                start = float(row[f"videos/{camera}/from_timestamp"])
            else:
                raise OtilError(f"{root}: meta/episodes does not have episode {episode}")
            path = Path(info["video_path"].format(video_key=camera, **keys))
            if path.is_absolute() or ".." in path.parts:
                raise ValueError(f"the video {path} lies outside the data set")
        return root / path, start

    @cached_property
    def _episodes(self) -> dict[int, dict[str, Any]]:
        from pyarrow import parquet

        rows: dict[int, dict[str, Any]] = {}
        for path in self._dataset.root.glob("meta/episodes/**/[!.]*.parquet"):
            with reading(path), parquet.ParquetFile(path) as file:
                keys = [key for key in file.schema_arrow.names if key.startswith("videos/")]
                table = file.read(["episode_index", *keys])
                rows |= {row["episode_index"]: row for row in table.to_pylist()}
        return rows


def _picture(data: bytes) -> Frame:
    import cv2

    try:
        return from_jpeg(np.frombuffer(data, np.uint8))
    except cv2.error as error:
        raise ValueError("a picture is neither PNG nor JPEG") from error
