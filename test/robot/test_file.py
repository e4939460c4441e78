import pytest
import yaml
from support import ARM, BASE, save_robot, variant

from otil_ros.control.guard import Guard
from otil_ros.errors import OtilError
from otil_ros.robot.file import PRESETS, load_robot
from otil_ros.robot.layout import Layout

TEXT = yaml.safe_dump(ARM)


@pytest.mark.parametrize("preset", [path.stem for path in PRESETS.glob("*.yaml")])
def test_presets_can_be_commanded(preset):
    assert Guard(Layout(load_robot(preset))).substeps >= 1


@pytest.mark.parametrize(
    "typed",
    [
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("max_speed: 1.0", "max_speed: 1000e-3").encode(),
        TEXT.replace("position", "Position").encode(),
        TEXT.replace("/msg/", "/").encode(),
        (TEXT + "reset:\n").encode(),
    ],
)
def test_a_file_as_people_save_it_means_the_same(tmp_path, typed):
    (tmp_path / "typed.yaml").write_bytes(typed)
    assert load_robot(tmp_path / "typed.yaml") == load_robot(save_robot(tmp_path, ARM))


@pytest.mark.parametrize(
    ("robot", "cause"),
    [
        (variant(ARM, action={"max_sped": 1}), r"action\[0\].max_sped .*did you mean `max_speed`"),
        (variant(ARM, rate=0), "rate: .*greater than 0"),
        (variant(ARM, rate=None), "rate is missing"),
        (variant(ARM, horizon=1e9), "1,000,000 steps"),
        (variant(ARM, version=2), "version"),
        (variant(ARM, state={"joints": ["a", "a"]}), "'a' is listed twice"),
        (variant(ARM, state={"joints": None}), "needs `joints`"),
        (variant(ARM, state={"fields": ["speed"]}), "'speed'"),
        (variant(ARM, state={"topic": "joint states"}), "not a ROS name"),
        (variant(ARM, state={"type": "sensor_msgs/JointStat"}), "no definition of .*JointStat"),
        (variant(ARM, state={"bounds": {"wrist": [0, 1]}}), "wrist is not among"),
        (variant(ARM, state={"relative_to": "goal"}), "`relative_to` needs goal"),
        (variant(ARM, action={"low": [0, 0, 0]}), "`low` has 3 numbers"),
        (variant(ARM, action={"low": [3, 0]}), "elbow.*must be below"),
        (variant(ARM, action={"high": [float("nan"), 1]}), "finite"),
        (variant(ARM, action={"mode": "effort", "max_speed": None}), "no safe stop"),
        (variant(BASE, action={"max_speed": 1}), "`max_speed` is for mode position"),
        (variant(BASE, action={"low": [0.1, -1]}), "must allow its stop"),
        (variant(BASE, state={"fields": ["pose.position.x"]}), "at `position` it has pose"),
        (variant(BASE, state={"fields": ["child_frame_id"]}), "is text"),
    ],
)
def test_a_bad_file_gets_one_line_with_the_cause(tmp_path, robot, cause):
    with pytest.raises(OtilError, match=cause) as caught:
        Layout(load_robot(save_robot(tmp_path, robot)))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"", "not a robot file"),
        (b"name: a\n\trate: 1", "line 2"),
        (b"rate: 1\nrate: 2", "line 2: `rate` is repeated"),
        (b"name: \xe9", "not UTF-8"),
        (b"#" * 300_000, "the limit is 256 KiB"),
    ],
    ids=["empty", "tab", "repeat", "latin-1", "huge"],
)
def test_text_that_is_no_robot_file_is_refused(tmp_path, text, cause):
    (tmp_path / "robot.yaml").write_bytes(text)
    with pytest.raises(OtilError, match=cause):
        load_robot(tmp_path / "robot.yaml")


def test_an_unknown_name_lists_the_presets():
    with pytest.raises(OtilError, match=r"dock, .*fr3, .*push"):
        load_robot("dok")


MERGES = "k0: &k0 {a: 1}\n" + "".join(
    f"k{n + 1}: &k{n + 1} {{<<: [*k{n}, *k{n}]}}\n" for n in range(60)
)


@pytest.mark.parametrize(
    "text", [MERGES, "[" * 5000, "name: 2027-13-45"], ids=["merges", "depth", "date"]
)
def test_yaml_that_cannot_be_built_is_refused(tmp_path, text):
    (tmp_path / "robot.yaml").write_text(text)
    with pytest.raises(OtilError, match=r"robot\.yaml"):
        load_robot(tmp_path / "robot.yaml")


def test_a_no_break_space_is_named(tmp_path):
    path = tmp_path / "robot.yaml"
    path.write_text("name:\N{NO-BREAK SPACE}arm\nrate: 10\n", encoding="utf-8")
    with pytest.raises(OtilError, match="no-break spaces"):
        load_robot(path)
