import pytest

from otil_ros.errors import OtilError
from otil_ros.robot.file import load_robot

HEAD = "name: a\nrate: 10\nhorizon: 1\n"
ENTRY = "&e {topic: a, type: sensor_msgs/JointState, joints: [a, b]}"
NESTED = "l0: &l0 [a, a]\n" + "".join(f"l{n + 1}: &l{n + 1} [*l{n}, *l{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (NESTED + "*l60 : 1", "over 30,000 values"),
        (f"{HEAD}state: [{ENTRY}{', *e' * 20_000}]", "over 30,000 values"),
        (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 5000}]", "over 30,000 values"),
        ("state: &s [*s]", "over 30,000 values"),
        ("[a, b]: 1", "line 1: a key must be a name"),
    ],
    ids=["nested", "entry", "text", "loop", "key"],
)
def test_a_small_file_that_would_grow_is_refused(tmp_path, text, cause):
    (tmp_path / "robot.yaml").write_text(text)
    with pytest.raises(OtilError, match=cause):
        load_robot(tmp_path / "robot.yaml")


def test_aliases_and_merges_work(tmp_path):
    (tmp_path / "robot.yaml").write_text(f"{HEAD}state: [{ENTRY}, {{<<: *e, topic: b}}]")
    state = load_robot(tmp_path / "robot.yaml").state
    assert [(each.topic, each.joints) for each in state] == [("a", ["a", "b"]), ("b", ["a", "b"])]
