import math
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from morpheus_ray.engine.recording.state import CENTER, Stage, State
from morpheus_ray.measurements import MEASUREMENTS, MeasurementError
from tests.measurements.support import course_states, drawn, lattice_of, measure

TIMES = np.linspace(0, 100, 201)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("v", 11),
        ("value(v, at=start)", 1),
        ("mean(v, at=20) + mean(v, at=50%)", 21 + 51),
        ("lowest(v)", 1),
        ("lowest(v, since=10)", 11),
        ("highest(2 * v, until=25%)", 52),
        ("average(v, until=50)", 26),
        ("change(v)", 10),
        ("fold(v)", 11),
        ("slope(v, since=60)", -1),
        ("peak_time(v)", 55),
        ("first_time(v > 30)", 29.5),
        ("amplitude(v)", 22.5),
        ("highest(v / mean(v, at=end))", 56 / 11),
        ("abs(change(v, since=55)) > 40 and (time == 100)", 1),
    ],
)
def test_a_course_that_rises_and_falls(text, expected):
    assert measure(text, course_states(TIMES, 56 - abs(TIMES - 55))) == approx(expected)


WAVES = {
    "sine": lambda phase: np.sin(2 * np.pi * phase),
    "pulses": lambda phase: np.exp(3 * np.cos(2 * np.pi * phase)),
    "two humps": lambda phase: np.sin(2 * np.pi * phase) + np.sin(4 * np.pi * phase),
    "drifting": lambda phase: np.sin(2 * np.pi * phase) + phase,
}


@given(st.floats(4, 25), st.sampled_from(list(WAVES)))
def test_the_period_of_a_wave(length, wave):
    assert measure("period(v)", course_states(TIMES, WAVES[wave](TIMES / length))) == approx(length, rel=0.03)


def test_the_period_despite_noise_damping_and_uneven_times():
    random = np.random.default_rng(1)
    times = np.sort(random.uniform(0, 100, 400))
    values = np.exp(-times / 80) * np.sin(2 * np.pi * times / 13) + random.normal(0, 0.1, 400)
    assert measure("period(v)", course_states(times, values)) == approx(13, rel=0.03)


@pytest.mark.parametrize("values", [TIMES * 0 + 3, TIMES, np.exp(-TIMES / 20), np.random.default_rng(1).random(201)])
def test_what_does_not_oscillate_has_no_period(values):
    assert math.isnan(measure("period(v)", course_states(TIMES, values)))


def moving(tracks):
    """From centres by time, cell and axis. The last cell is born half way."""
    states = []
    for time, centers in enumerate(tracks):
        centers = centers[: len(centers) - (time < len(tracks) / 2)]
        cells = {"cell.id": np.arange(len(centers)), "cell.type": np.zeros(len(centers), int)}
        cells |= dict(zip(CENTER, centers.T, strict=True))
        stage = Stage(lattice_of((20, 20), periodic="xy"), cell_symbols=frozenset(cells))
        states.append(State(stage, 2.0 * time, {}, cells))
    return states


def test_straight_motion_round_a_torus():
    states = moving(np.arange(21.0)[:, None, None] * np.array([[3, 4, 0], [-5, 0, 0], [0, 5, 0]]))
    assert measure("speed()", states) == approx(2.5)
    assert measure("speed(lag=10)", states) == approx(2.5)
    assert measure("drift(cell.id < 2)", states) == approx(-0.5)
    assert measure("drift(cell.id == 2, axis=y)", states) == approx(2.5)
    assert measure("msd()", states) == approx(100**2)
    assert measure("msd(lag=4)", states) == approx(100)
    assert measure("transitions(space.x > 12, space.x < 4)", states) == 2
    with pytest.raises(MeasurementError, match="kept every 2"):
        measure("speed(lag=1)", states)


def test_a_random_walk_spreads_linearly():
    states = moving(np.random.default_rng(1).normal(size=(50, 500, 3)).cumsum(axis=0) * [1, 1, 0])
    assert measure("msd(lag=2)", states) == approx(2, rel=0.05)
    assert measure("msd(lag=20)", states) == approx(20, rel=0.05)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("clustres(A)", "did you mean 'clusters'"),
        ("clusters", "has brackets"),
        ("count(C)", "cell types are A, B"),
        ("mean(cell.volme)", "did you mean 'cell.volume'"),
        ("mean(cell.center)", "is a vector"),
        ("cell.volume", r"mean\(cell.volume\)"),
        ("clusters(A, minsize=2)", "did you mean 'min_size'"),
        ("clusters(A, 1, 2)", "too many arguments"),
        ("distance(A)", "'others' is missing"),
        ("count(A", r"'\)' is missing"),
        ("count(at=noon)", "a time, a percentage"),
        ("count(at=5)", "outside the run"),
        ("mirror_symmetry(axis=w)", "x or y or z"),
        ("mean(rand_uni(0, 1))", "not a function"),
        ("lowest(speed())", "spans time already"),
        ("speed()", "needs two states"),
        ("", "empty"),
        ("count(" + "(" * 900 + "A" + ")" * 901, "nested"),
        ("lowest(" * 200 + "A" + ")" * 200, "spans time already"),
    ],
)
def test_a_mistake_is_explained(text, advice):
    with pytest.raises(MeasurementError, match=advice):
        measure(text, drawn("aB"))


ARGUMENTS = ["A", "medium", "cell.volume", "space.x", "2", "0", "-1", "1e300", "at=0", "lag=1", "", "count()", "(", "x"]


@pytest.mark.parametrize("name", MEASUREMENTS)
@given(st.lists(st.sampled_from(ARGUMENTS), max_size=3), st.sampled_from(["aB. ..c", ".", "a"]))
def test_any_arguments_give_a_number_or_a_message(name, arguments, picture):
    state = drawn(picture)
    state.cells["cell.surface"] = state.cells["cell.volume"]
    with suppress(MeasurementError):
        assert isinstance(measure(f"{name}({', '.join(arguments)})", state), float)


def test_the_manual_lists_each_measurement_as_it_is():
    manual = (Path(__file__).parents[2] / "docs" / "measurements.md").read_text(encoding="utf-8")
    for each in MEASUREMENTS.values():
        assert f"| `{each.usage}` | {each.meaning} |" in manual
