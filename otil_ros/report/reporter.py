"""Leaves TensorBoard logs and a report in a run's folder."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter

from otil_ros.learning.learner import Learner
from otil_ros.report.page import page
from otil_ros.runs.run import write_whole
from otil_ros.sim.target import Target


@contextmanager
def reporting(learner: Learner, target: Target) -> Iterator[None]:
    """The logs grow with each episode. The report is written at the end, however that comes."""
    folder = learner.run.folder
    (folder / "tensorboard").mkdir(exist_ok=True)
    name = f"events.out.tfevents.{time.time_ns()}"
    with (folder / "tensorboard" / name).open("xb", buffering=0) as file:
        writer = RecordWriter(file)

        def write(**fields: Any) -> None:
            writer.write(Event(wall_time=time.time(), **fields).SerializeToString())

        def log(row: dict[str, Any]) -> None:
            group = "trial" if row["trial"] else "exploring"
            tags = ("mean_reward", "distance", "length", "corrected", "as_demos")
            values = [{"tag": f"{group}/{tag}", "simple_value": row[tag]} for tag in tags]
            write(step=row["steps"], summary={"value": values})

        write(file_version="brain.Event:2")
        # This drops what a killed run logged after its last checkpoint.
        write(step=learner.taken + 1, session_log={"status": SessionLog.START})
        learner.on_episode = log
        try:
            yield
        except BaseException:
            with suppress(OSError):  # Whoever stopped the run is waiting, so nothing is rendered.
                write_whole(folder / "report.html", page(learner, target, False).encode())
            raise
    write_whole(folder / "report.html", page(learner, target).encode())
