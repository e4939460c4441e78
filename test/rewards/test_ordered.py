import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from otil_ros.demos.load import Demos
from otil_ros.episodes.episode import Episode
from otil_ros.rewards.ending import Ending
from otil_ros.rewards.objective import Objective
from otil_ros.robot.file import load_robot
from otil_ros.robot.layout import Layout

HORIZON = 80


def carry(start=0.0, goal=1.0, lets_go=True, lifts=True, length=50, seed=0):
    """A hand goes to an object, grips it, carries it over an arch, and lets go."""
    t = np.minimum(np.arange(HORIZON + 1) / length, 1)
    hand = np.interp(t, [0, 0.25, 0.35, 0.8], [-0.5, start, start, goal])
    grip = np.interp(t, [0.25, 0.35, 0.85, 0.95], [0, 1, 1, 0 if lets_go else 1])
    height = np.interp(t, [0.35, 0.5, 0.65, 0.8], [0, 0.3, 0.3, 0]) * lifts
    thing = np.interp(t, [0.35, 0.8], [start, goal]) if lifts else np.full(len(t), start)
    states = np.column_stack([hand, grip, height, thing])
    states += np.random.default_rng(seed).normal(0, 0.003, states.shape)
    return Episode(states[:-1], states[1:, :2], states[1:])


DEMOS = [carry(0.05 * at - 0.1, length=46 + 2 * at, seed=at) for at in range(5)]
OBJECTIVE = Objective(Demos(DEMOS), HORIZON)


def test_finishing_earns_most_and_only_that_ends_as_the_demos_do():
    good = carry(0.02, seed=9)
    rivals = [
        carry(0.02, lets_go=False),
        carry(0.02, lifts=False),
        carry(0.02, goal=0.6),
        carry(0.02, length=200),
    ]
    assert OBJECTIVE.earn(good) > 1.15 * max(map(OBJECTIVE.earn, rivals))
    assert [OBJECTIVE.ended_as_demos(each) for each in (good, *rivals)] == [True] + [False] * 4


def test_an_ending_pays_for_precision_where_the_demos_have_it():
    ends = np.random.default_rng(0).normal(0, [0.02, 1], (50, 2))
    gaps = np.array([[0, 0], [0, 2], [0.04, 0], [0.2, 0]])
    middle, loose, narrow, outside = Ending(ends, np.ones(2), np.full(2, 0.01), 1).pay(
        ends.mean(axis=0) + gaps
    )
    assert middle == 1 > loose > 0.9 > 0.7 > narrow > 0.5 > outside == 0


def test_order_counts():
    demo = DEMOS[2]
    backwards = Episode(demo.states[::-1], demo.actions[::-1], demo.next_states[::-1])
    plain = Objective(Demos(DEMOS), HORIZON, {"order": False})
    assert plain.earn(backwards) == pytest.approx(plain.earn(demo))
    assert OBJECTIVE.earn(backwards) < 0.3 * OBJECTIVE.earn(demo)


def test_standing_still_does_not_finish_a_task_that_ends_where_it_began():
    out = np.r_[np.linspace(0, 1, 20), np.linspace(1, 0, 20), np.zeros(21)][:, None]
    objective = Objective(Demos([Episode(out[:-1], out[1:], out[1:])]))
    still = Episode(*np.zeros((3, 60, 1)))
    assert objective.ended_as_demos(objective.demos[0])
    assert not objective.ended_as_demos(still)


@given(st.integers(0, 2**16), st.integers(1, 100), st.floats(0, 1e3))
def test_online_rewards_are_those_of_the_whole_episode(seed, length, far):
    rng = np.random.default_rng(seed)
    atoms = DEMOS[0].atoms[np.minimum(np.arange(length), HORIZON - 1)]
    atoms = atoms + far * rng.standard_normal(atoms.shape)
    whole = OBJECTIVE.rewards(Episode(atoms[:, :4], atoms[:, 4:], atoms[:, :4]))
    OBJECTIVE.reset()
    assert [OBJECTIVE.step(x[:4], x[4:]) for x in atoms] == pytest.approx(whole.tolist())
    assert ((whole[:HORIZON] > 0) & (whole[:HORIZON] <= OBJECTIVE.alpha)).all()
    assert not whole[HORIZON:].any()


@pytest.mark.parametrize(("count", "left", "has_end"), [(6, 0, True), (6, 1, False), (3, 0, False)])
def test_demos_that_are_cut_as_the_object_arrives_have_an_end(count, left, has_end):
    """`left` is the share of the starts' scatter that remains."""
    layout, episodes = Layout(load_robot("push")), []
    time = np.linspace(0, 1, layout.robot.steps + 1)
    for start in np.linspace(-0.2, 0.2, count):
        states = np.outer(time, np.ones(len(layout.state_names)))
        states[:, 5] = start * (1 - (1 - left) * time)
        episodes.append(Episode(states[:-1], states[1:, :5], states[1:]))
    assert Objective(Demos(episodes, layout)).has_end == has_end
