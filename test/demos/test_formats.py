"""Bags as other tools, and crashes, leave them."""

import sqlite3

import numpy as np
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from mcap.writer import CompressionType, IndexType, Writer
from support import ARM, JOINT_STATE, arm_messages, joint_state, layout_of, write_bag

from otil_ros.demos.load import load_demos
from otil_ros.errors import OtilError
from otil_ros.robot.file import load_robot
from otil_ros.robot.messages import message_type
from otil_ros.robot.sampler import Sampler

ROBOT = layout_of(ARM).robot
MESSAGES = [
    (10**18 + round(seconds * 1e9), topic, m.__msgtype__, message_type(m.__msgtype__).encode(m))
    for seconds, topic, m in arm_messages(1)
]
STRANGER = [(10**18 + n * 10**8, "/cloud", "vendor/msg/Blob", bytes(3000)) for n in range(10)]


def write_mcap(path, messages, definition=b"", **options):
    with path.open("wb") as file:
        writer, channels = Writer(file, **{"chunk_size": 2000} | options), {}
        writer.start("ros2")
        for time, topic, kind, data in sorted(messages):
            if topic not in channels:
                schema = writer.register_schema(kind, "ros2msg", definition)
                channels[topic] = writer.register_channel(topic, "cdr", schema)
            writer.add_message(channels[topic], time, data, time)
        writer.finish()


def write_db3(path, messages, pack=bytes):
    topics = list(dict.fromkeys((topic, kind) for _, topic, kind, _ in messages))
    db = sqlite3.connect(path)
    db.execute("CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT, type TEXT)")
    db.execute("CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id, timestamp, data)")
    db.executemany("INSERT INTO topics VALUES (?, ?, ?)", [(n, *t) for n, t in enumerate(topics)])
    rows = [(topics.index((topic, kind)), time, pack(data)) for time, topic, kind, data in messages]
    db.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?)", rows)
    db.commit()
    db.close()


def split(folder, write, suffix):
    for part in range(11):
        write(folder / f"bag_{part}{suffix}", MESSAGES[19 * part : 19 * part + 19])


def packed(folder):
    write_db3(folder / "bag_0.db3", MESSAGES)
    (folder / "bag_0.db3.zstd").write_bytes(zstandard.compress((folder / "bag_0.db3").read_bytes()))
    (folder / "bag_0.db3").unlink()


def stale(folder):
    write_mcap(folder / "renamed.mcap", MESSAGES)
    (folder / "metadata.yaml").write_text("rosbag2_bagfile_information: {version: 1, files: [")


KINDS = {
    "lz4": lambda f: write_mcap(f / "a.mcap", MESSAGES + STRANGER, compression=CompressionType.LZ4),
    "plain": lambda f: write_mcap(f / "a.mcap", MESSAGES, compression=CompressionType.NONE),
    "unchunked": lambda f: write_mcap(f / "a.mcap", MESSAGES + STRANGER, use_chunking=False),
    "unindexed": lambda f: write_mcap(f / "a.mcap", MESSAGES, index_types=IndexType.NONE),
    "mangled definition": lambda f: write_mcap(f / "a.mcap", MESSAGES, b"not a [definition"),
    "db3 out of order": lambda f: write_db3(f / "a.db3", MESSAGES[::-1] + STRANGER),
    "packed messages": lambda f: write_db3(f / "a.db3", MESSAGES, zstandard.compress),
    "short types": lambda f: write_db3(
        f / "a.db3", [(*m[:2], m[2].replace("/msg", ""), m[3]) for m in MESSAGES]
    ),
    "packed file": packed,
    "split db3": lambda f: split(f, write_db3, ".db3"),
    "split mcap": lambda f: split(f, write_mcap, ".mcap"),
    "stale metadata": stale,
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return load_demos(
        [write_bag(tmp_path_factory.mktemp("clean"), arm_messages(1))], ROBOT
    ).episodes[0]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_storage_gives_the_same_demo_and_is_left_alone(tmp_path, clean, kind):
    KINDS[kind](tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    [episode] = load_demos([tmp_path], ROBOT).episodes
    assert (episode.atoms.tolist(), episode.notes) == (clean.atoms.tolist(), ())
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(("name", "write"), [("a.mcap", write_mcap), ("a.db3", write_db3)])
def test_a_file_that_is_cut_off_gives_its_start(tmp_path, clean, name, write):
    write(tmp_path / name, MESSAGES)
    whole = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) * 2 // 3])
    [episode] = load_demos([tmp_path], ROBOT).episodes
    assert len(episode) > 4
    assert episode.atoms[:4].tolist() == clean.atoms[:4].tolist()
    assert "cut off" in episode.notes[0]


@pytest.mark.parametrize(("name", "write"), [("a.mcap", write_mcap), ("a.db3", write_db3)])
def test_damage_anywhere_gives_a_demo_or_one_message(tmp_path, name, write):
    write(tmp_path / name, MESSAGES)
    whole, rng, read = (tmp_path / name).read_bytes(), np.random.default_rng(0), 0
    for at in rng.integers(len(whole), size=80):
        (tmp_path / name).write_bytes(whole[:at] + rng.bytes(8) + whole[at + 8 :])
        try:
            read += np.isfinite(load_demos([tmp_path], ROBOT).episodes[0].atoms).all()
        except OtilError as error:
            assert name in str(error)  # noqa: PT017
    assert read > 40


def test_a_type_that_the_bag_does_not_define_is_read_from_a_msg_file(tmp_path):
    kind = message_type("rover_msgs/msg/Place", "float64 along")
    rows = [
        (n * 10**7 + 1, "/place", kind.name, kind.encode(type(kind.blank())(n / 100)))
        for n in range(101)
    ]
    write_db3(tmp_path / "a.db3", rows)
    text = "name: r\nrate: 10\nhorizon: 1\n"
    text += "state: [{topic: place, type: rover_msgs/Place, fields: along}]\n"
    (tmp_path / "r.yaml").write_text(text)
    with pytest.raises(OtilError, match=r"rover_msgs/msg/Place\.msg under `definitions`"):
        load_demos([tmp_path], load_robot(tmp_path / "r.yaml"))
    (tmp_path / "src/rover_msgs/msg").mkdir(parents=True)
    (tmp_path / "src/rover_msgs/msg/Place.msg").write_text("float64 along  # m\r\n")
    (tmp_path / "r.yaml").write_text(text + "definitions: src")
    [episode] = load_demos([tmp_path], load_robot(tmp_path / "r.yaml")).episodes
    assert episode.states.ravel() == pytest.approx(np.arange(10) / 10)


JOINTS = st.dictionaries(
    st.sampled_from(["shoulder", "elbow", "other"]), st.sampled_from([1, 2, 3, np.nan])
)


@given(st.lists(JOINTS, min_size=1, max_size=8))
def test_skipping_superseded_messages_changes_no_reading(positions):
    each, some = Sampler(layout_of(ARM)), Sampler(layout_of(ARM))
    datas = [message_type(JOINT_STATE).encode(joint_state(**joints)) for joints in positions]
    times = [n / 100 for n in range(len(datas))]
    for time, data in zip(times, datas, strict=True):
        each.hear_many("joint_states", [time], [data].__getitem__)
    some.hear_many("joint_states", times, datas.__getitem__)
    np.testing.assert_equal([some.readings, some.ages(1)], [each.readings, each.ages(1)])


def test_a_minari_dataset_gives_its_episodes(tmp_path, monkeypatch):
    minari, gym = pytest.importorskip("minari"), pytest.importorskip("gymnasium")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    buffers = [
        minari.data_collector.EpisodeBuffer(
            observations=np.arange(2.0 * steps + 2).reshape(-1, 2),
            actions=np.ones((steps, 1)),
            rewards=[0.0] * steps,
            terminations=[False] * steps,
            truncations=[False] * (steps - 1) + [True],
        )
        for steps in (3, 5)
    ]
    spaces = {
        "observation_space": gym.spaces.Box(0, 99, (2,), float),
        "action_space": gym.spaces.Box(0, 1, dtype=float),
    }
    with pytest.warns(UserWarning):  # noqa: PT030
        minari.create_dataset_from_buffers("group/slide-v0", buffers, **spaces)
    short, long = load_demos([tmp_path / "group" / "slide-v0"]).episodes
    assert (len(short), long.next_states[-1].tolist(), long.actions.shape) == (3, [10, 11], (5, 1))
