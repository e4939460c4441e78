import math
from fractions import Fraction

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from otil_ros import PWIL, PWILReward
from otil_ros.errors import OtilError
from otil_ros.rewards import distance
from otil_ros.rewards.coupling import spend
from otil_ros.rewards.nearest import Nearest


@st.composite
def problems(draw):
    """Atoms and an episode. On a grid there are ties and repeated atoms; a walk is like a demo."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    size, steps, width = (
        draw(st.integers(1, 400)),
        draw(st.integers(1, 40)),
        draw(st.integers(1, 9)),
    )
    points = rng.normal(size=(size + steps, width))
    shape = draw(st.sampled_from(["cloud", "grid", "walk"]))
    points = {"cloud": points, "grid": points.round(), "walk": points.cumsum(axis=0)}[shape]
    chosen = np.zeros(len(points), bool)
    chosen[rng.choice(len(points), steps, replace=False)] = True
    return points[~chosen], points[chosen]


def plain_costs(atoms, episode, sigma):
    """The definition, in exact fractions."""
    capacity = [Fraction(1, len(atoms))] * len(atoms)
    for x in episode:
        distances = np.linalg.norm((x - atoms) / sigma, axis=1)
        mass, cost = Fraction(1, len(episode)), 0.0
        for j in np.argsort(distances, kind="stable"):
            sent = min(mass, capacity[j])
            capacity[j] -= sent
            mass -= sent
            cost += sent * distances[j]
            if not mass:
                break
        yield cost


@given(problems())
def test_rewards_follow_the_plain_definition(problem):
    atoms, episode = problem
    steps, width = episode.shape
    on_grid = (atoms == atoms.round()).all()  # With a scale of 1, ties are exact in both.
    pwil = PWIL(atoms, steps, alpha=2, beta=0.5, scale=np.ones(width) if on_grid else None)
    sigma = 1.0 if on_grid or len(atoms) == 1 else atoms.std(axis=0)
    costs = np.array(list(plain_costs(atoms, episode, sigma)))
    expected = 2 * np.exp(-0.5 * steps * costs / math.sqrt(width))
    assert [pwil.step(x) for x in episode] == pytest.approx(expected, rel=1e-9, abs=1e-300)
    assert pwil.cost == pytest.approx(costs.sum()) == pwil.greedy_cost(episode)


@given(problems())
def test_each_step_sends_its_mass_until_all_is_spent(problem):
    atoms, episode = problem
    pwil = PWIL(atoms, len(episode))
    for taken, x in enumerate(episode, 1):
        assert 0 < pwil.step(x) <= 5
        assert pwil.capacity.min() >= 0
        assert pwil.capacity.sum() == pytest.approx(1 - taken / len(episode), abs=1e-12)
    assert not pwil.capacity.any()
    assert [pwil.step(episode[0]) for _ in range(3)] == [0, 0, 0]
    pwil.reset()
    assert pwil.capacity == pytest.approx(1 / len(atoms))


@given(problems())
def test_greedy_cost_is_at_least_the_exact_distance(problem):
    atoms, episode = problem
    pwil = PWIL(atoms, len(episode))
    assert pwil.greedy_cost(episode) >= pwil.wasserstein(episode) - 1e-9


def test_exact_distance_is_the_best_assignment():
    a, b = np.random.default_rng(0).normal(size=(2, 50, 3)).round()
    costs = np.linalg.norm(a[:, None] - b, axis=2)
    assert distance.wasserstein(a, b) == pytest.approx(costs[linear_sum_assignment(costs)].mean())


def test_exact_distance_refuses_past_its_limit():
    points = np.arange(30_000.0)[:, None]
    with pytest.raises(OtilError, match="limited to"):
        distance.wasserstein(points, points + 0.5)


def test_known_split_of_two_steps_over_three_atoms():
    pwil = PWIL([[0], [1], [5]], horizon=2)
    pwil.step([0])
    assert pwil.capacity == pytest.approx([0, 1 / 6, 1 / 3])


@pytest.mark.parametrize("horizon", [2, 7, 1000])
def test_known_reward_at_a_scaled_distance_of_two(horizon):
    pwil = PWIL([[-3.0], [3.0]], horizon)
    assert pwil.step([9.0]) == pytest.approx(5 * math.exp(-10))
    assert pwil.cost == pytest.approx(2 / horizon)


def test_known_distance_of_one_atom_and_one_step():
    pwil = PWIL([[1.0, 1.0]], horizon=1)
    assert pwil.wasserstein([[4.0, 5.0]]) == pytest.approx(5) == pwil.greedy_cost([[4.0, 5.0]])


@pytest.mark.parametrize(
    ("task", "count", "earned", "greedy", "exact"),
    [
        ("Hopper", 1, 3413.691, 0.392764, 0.262141),
        ("Hopper", 4, 3438.700, 0.380139, 0.228278),
        ("HalfCheetah", 1, 1269.274, 1.596824, 1.331037),
        ("HalfCheetah", 4, 1317.819, 1.510635, 1.236303),
    ],
)
def test_known_values_on_expert_demos(data, task, count, earned, greedy, exact):
    file = np.load(data / "demos" / "smooth" / f"{task}-v5.npz")
    episodes = np.concatenate([file["observations"][:, :-1], file["actions"]], axis=2)
    pwil = PWIL(np.vstack(episodes[:count]))
    assert sum(map(pwil.step, episodes[10])) == pytest.approx(earned, abs=1e-3)
    assert pwil.cost == pytest.approx(greedy, abs=1e-6)
    assert pwil.wasserstein(episodes[10]) == pytest.approx(exact, abs=1e-6)


@pytest.mark.parametrize("far", [1e4, 1e30, 1e200])
def test_rewards_stay_positive_far_from_the_demos(far):
    pwil = PWIL(np.random.default_rng(0).normal(size=(100, 2)), horizon=3)
    assert all(0 < pwil.step([far, -far]) < 1e-100 for _ in range(3))
    assert not pwil.capacity.any()


def test_coordinates_far_from_zero_lose_no_precision():
    atoms, episode = np.random.default_rng(0).integers(0, 1024, (2, 50, 3)) / 2**20
    near, far = PWIL(atoms, 50), PWIL(atoms + 2**30, 50)
    assert [far.step(x + 2**30) for x in episode] == pytest.approx(
        list(map(near.step, episode)), rel=1e-12
    )


@pytest.mark.parametrize("jitter", [0, 1e-9])
def test_noise_on_a_constant_coordinate_costs_little(jitter):
    rng = np.random.default_rng(0)
    atoms = np.column_stack([np.linspace(0, 1, 100), rng.normal(0.3, jitter, 100)])
    pwil = PWIL(atoms, 100)
    assert sum(pwil.step(x + np.array([0, rng.normal(0, 0.002)])) for x in atoms) > 0.98 * 500


def test_repeating_one_pose_cannot_earn_an_episode():
    pwil = PWIL(np.linspace(0, 1, 100)[:, None], 100)
    assert sum(pwil.step([0.5]) for _ in range(100)) < 0.15 * 500


def test_inputs_are_left_untouched():
    atoms, x = np.arange(6.0).reshape(3, 2), np.array([1.0, 2.0])
    PWIL(atoms).step(x)
    assert atoms.tolist() == [[0, 1], [2, 3], [4, 5]]
    assert x.tolist() == [1, 2]


@pytest.mark.parametrize(("x", "cause"), [([0, np.nan], "NaN.* coordinate 1"), ([0], "width 2")])
def test_a_bad_step_is_refused_and_spends_nothing(x, cause):
    pwil = PWIL(np.eye(2), 2)
    with pytest.raises(ValueError, match=cause):
        pwil.step(x)
    assert pwil.capacity.sum() == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"atoms": []}, "shape"),
        ({"atoms": [[0], [np.inf]]}, "atom 1"),
        ({"atoms": [[0]], "horizon": 0}, "horizon"),
        ({"atoms": [[0]], "beta": -1}, "beta"),
        ({"atoms": [[0]], "scale": [0]}, "scale"),
    ],
)
def test_bad_settings_are_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        PWIL(**arguments)


def test_the_kernel_is_compiled_before_any_step_and_only_once():
    PWIL(np.eye(3, dtype=np.float32).T).step([1, 0, 0])
    assert len(spend.signatures) == 1
    with pytest.raises(RuntimeError, match="compilation disabled"):
        spend.compile("f8(f4)")


@given(problems())
def test_nearest_pays_the_return_of_the_best_demo(problem):
    atoms, episode = problem
    couplings = [PWIL(part, len(episode), beta=1) for part in np.array_split(atoms, 3) if len(part)]
    returns = [sum(map(coupling.step, episode)) for coupling in couplings]
    nearest = Nearest(couplings)
    rewards = list(map(nearest.step, episode))
    assert all(0 < reward <= 5 for reward in rewards)
    assert sum(rewards) == pytest.approx(max(returns))


@pytest.mark.parametrize("width", [3, 4])
def test_the_wrapper_pays_in_full_for_a_replay(width):
    env, actions = gym.make("Pendulum-v1"), np.linspace(-2, 2, 20, dtype=np.float32)[:, None]
    states = [env.reset(seed=1)[0], *(env.step(action)[0] for action in actions)]
    wrapped = PWILReward(env, PWIL(np.hstack([states[:-1], actions])[:, :width], horizon=20))
    for _ in range(2):
        wrapped.reset(seed=1)
        steps = [wrapped.step(action) for action in actions]
        assert [step[1] for step in steps] == [5.0] * 20
        assert [step[3] for step in steps] == [False] * 19 + [True]
