"""Small LeRobot data sets, laid out as LeRobot's recorder lays them out."""

import json

import av
import numpy as np
import pyarrow as pa
from pyarrow import parquet

JOINTS = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"]
NAMES = [f"{joint}.pos" for joint in JOINTS]
LOW = np.array([-1.91, -1.74, -1.69, -1.65, -2.74, -0.17])
HIGH = np.array([1.91, 1.74, 1.69, 1.65, 2.84, 1.74])
CAMERA = "observation.images.front"
IMAGE = {"topic": "front/image_raw", "type": "sensor_msgs/msg/Image"}
SO101 = {
    "name": "arm",
    "rate": 30,
    "horizon": 5,
    "state": [{"topic": "joint_states", "type": "sensor_msgs/msg/JointState", "joints": JOINTS}],
    "action": [
        {"topic": "commands", "type": "std_msgs/msg/Float64MultiArray", "joints": JOINTS}
        | {"mode": "position", "low": LOW.tolist(), "high": HIGH.tolist(), "max_speed": 2}
    ],
}


def motion(times, episode=0):
    """Joint positions in radians, which never rest."""
    waves = np.sin(2 * np.asarray(times)[:, None] + np.arange(6) + episode)
    return np.array([0, -0.6, 0.4, 0.3, -0.5, 0.7]) + 0.7 * waves


def degrees(radians):
    share = (radians[:, 5:] - LOW[5]) / (HIGH[5] - LOW[5])
    return np.hstack([np.degrees(radians[:, :5]), 100 * share])


def shade(episode, frame):
    return 20 + 100 * episode + 3 * frame


def write_set(root, convert=degrees, names=NAMES, version="v3.0", frames=30, camera=None):
    """Two episodes at 30 fps, whose action is the next frame's position."""
    times, tables = np.arange(frames) / 30, []
    for episode in range(2):
        vectors = {
            key: pa.array(list(convert(motion(times + lead, episode)).astype(np.float32)))
            for key, lead in (("observation.state", 0), ("action", 1 / 30))
        }
        if camera == "image":
            import cv2

            pictures = [cv2.imencode(".png", _frame(episode, at))[1] for at in range(frames)]
            vectors[CAMERA] = [{"bytes": each.tobytes(), "path": None} for each in pictures]
        tables.append(
            pa.table(vectors | {"frame_index": range(frames), "episode_index": [episode] * frames})
        )
    width = len(tables[0]["action"][0])
    vector = {"dtype": "float32", "shape": [width], "names": names}
    features = {"observation.state": vector, "action": vector}
    if camera:
        features[CAMERA] = {"dtype": camera, "shape": [32, 48, 3], "names": None}
    for folder in ("meta/episodes/chunk-000", "data/chunk-000"):
        (root / folder).mkdir(parents=True)
    if version == "v3.0":
        video = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
        parquet.write_table(pa.concat_tables(tables), root / "data/chunk-000/file-000.parquet")
        places = {"chunk_index": [0, 0], "file_index": [0, 0], "from_timestamp": [0, frames / 30]}
        listing = {f"videos/{CAMERA}/{key}": value for key, value in places.items()}
        parquet.write_table(
            pa.table(listing | {"episode_index": [0, 1]}),
            root / "meta/episodes/chunk-000/file-000.parquet",
        )
        tasks = pa.table({"task_index": [0], "__index_level_0__": ["wave"]})
        parquet.write_table(tasks, root / "meta/tasks.parquet")
        videos = {f"videos/{CAMERA}/chunk-000/file-000.mp4": [0, 1]}
    else:
        video = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
        for at, table in enumerate(tables):
            parquet.write_table(table, root / f"data/chunk-000/episode_{at:06d}.parquet")
        (root / "meta/tasks.jsonl").write_text('{"task_index": 0, "task": "wave"}\n')
        videos = {f"videos/chunk-000/{CAMERA}/episode_{at:06d}.mp4": [at] for at in range(2)}
    for name, episodes in videos.items() if camera == "video" else ():
        _write_video(root / name, [_frame(e, at) for e in episodes for at in range(frames)])
    info = {"codebase_version": version, "fps": 30, "total_episodes": 2, "chunks_size": 1000}
    info |= {"video_path": video, "features": features}
    (root / "meta/info.json").write_text(json.dumps(info))
    return root


def _frame(episode, at):
    return np.full((32, 48, 3), shade(episode, at), np.uint8)


def _write_video(path, frames):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, {"g": "7", "crf": "5"})
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = 48, 32, "yuv420p"
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())
