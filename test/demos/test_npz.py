import zipfile

import numpy as np
import pytest
from numpy.lib import format as npy

from otil_ros.demos.npz import read_npz
from otil_ros.episodes.episode import Outcome
from otil_ros.errors import OtilError

STATES, ACTIONS = np.arange(18.0).reshape(9, 2), np.arange(9.0)[:, None]
ENDS = np.isin(np.arange(9), [1, 4, 8])


def read(folder, **arrays):
    np.savez(folder / "a.npz", **arrays)
    return read_npz(folder / "a.npz")


@pytest.mark.parametrize(
    ("marks", "outcome"),
    [
        ({"dones": ENDS}, Outcome.SUCCESS),
        ({"dones": ENDS, "timeouts": ENDS}, Outcome.TIMEOUT),
        ({"terminations": ENDS, "truncations": ENDS & False}, Outcome.SUCCESS),
        ({"terminations": ENDS & False, "truncations": ENDS}, Outcome.TIMEOUT),
        ({"episode_starts": np.roll(ENDS, 1)}, Outcome.TIMEOUT),
        ({"episode_ends": [2, 5, 9]}, Outcome.TIMEOUT),
        ({"episode_lengths": [2, 3, 4]}, Outcome.TIMEOUT),
        ({"episode_index": np.repeat([7, 8, 9], [2, 3, 4])}, Outcome.TIMEOUT),
    ],
)
@pytest.mark.parametrize("names", [("observations", "action"), ("obs", "acts")])
def test_the_names_of_other_libraries_are_read_as_meant(tmp_path, marks, outcome, names):
    episodes = read(tmp_path, **dict(zip(names, (STATES, ACTIONS), strict=True)), **marks)
    assert [e.actions.ravel().tolist() for e in episodes] == [[0, 1], [2, 3, 4], [5, 6, 7, 8]]
    assert {(e.outcome, e.notes) for e in episodes} == {(outcome, ())}


def test_an_observation_may_follow_each_episode(tmp_path):
    states = np.arange(12.0)[:, None]
    episodes = read(tmp_path, obs=states, acts=ACTIONS, indices=[2, 5], terminal=[True] * 3)
    assert [e.next_states.ravel().tolist() for e in episodes] == [[1, 2], [4, 5, 6], [8, 9, 10, 11]]
    assert episodes[0].outcome == Outcome.SUCCESS


def test_with_no_marks_an_episode_ends_where_the_next_observation_differs(tmp_path):
    states = np.arange(12.0)[:, None]
    after = states + 1 + 50 * (states == 5)
    episodes = read(tmp_path, observations=states, actions=states, next_observations=after)
    assert [e.next_states[-1, 0] for e in episodes] == [56, 12]


@pytest.mark.parametrize("padding", [0, np.nan])
@pytest.mark.parametrize("stays_set", [False, True])
def test_terminals_cut_the_episodes_of_an_axis(tmp_path, padding, stays_set):
    states, terminals = np.arange(1.0, 15).reshape(2, 7, 1), np.zeros((2, 6), bool)
    states[0, 4:], terminals[0, 2 : 6 if stays_set else 3], terminals[1, 5] = padding, True, True
    short, long = read(tmp_path, observations=states, actions=states[:, 1:], terminals=terminals)
    assert (short.next_states.ravel().tolist(), len(long)) == ([2, 3, 4], 6)
    assert short.outcome == long.outcome == Outcome.SUCCESS


def test_an_array_that_is_not_read_is_named(tmp_path):
    [episode] = read(tmp_path, observations=STATES, controls=ACTIONS, rewards=ACTIONS)
    assert episode.notes == ("not read: controls",)


@pytest.mark.parametrize(
    ("shape", "cause"),
    [((600, 1000, 1000), "the limit is 2 GiB"), ((1, 1_200_001, 2), "1,200,000 steps")],
)
def test_a_file_past_a_limit_is_refused_by_its_header_alone(tmp_path, shape, cause):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive, archive.open("obs.npy", "w") as file:
        npy.write_array_header_1_0(file, {"descr": "|i1", "fortran_order": False, "shape": shape})
    with pytest.raises(OtilError, match=cause):
        read_npz(tmp_path / "a.npz")
