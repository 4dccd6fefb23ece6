import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from tests.measurements.support import coordinates, drawn, field_state, measure

LATTICES = [((300,), "linear"), ((100, 120), "square"), ((100, 120), "hexagonal"), ((48, 48, 48), "cubic")]


def bumps(x, y, centers, width=3):
    return sum(np.exp(-((x - a) ** 2 + (y - b) ** 2) / width**2) for a, b in centers)


def test_statistics_of_a_field_stay_inside_the_domain():
    x, _, _ = coordinates((4, 10))
    state = field_state(np.where(x < 5, x, np.nan), domain=x < 5)
    expected = {"min": 0, "max": 4, "range": 4, "mean": 2, "median": 2, "sum": 40, "std": math.sqrt(2)}
    assert {name: measure(f"{name}(u)", state) for name in expected} == approx(expected)
    assert measure("mean(u > 2)", state) == 0.4
    assert measure("max(u, where=space.x < 2)", state) == 1
    assert measure("quantile(u, 0.9)", state) == 4


@pytest.mark.parametrize(("shape", "kind"), LATTICES)
@pytest.mark.parametrize("length", [6.5, 11, 17])
def test_the_wavelength_of_oblique_stripes_between_walls(shape, kind, length):
    x, y, z = coordinates(shape, kind)
    along = [x, 0.6 * x + 0.8 * y, (x + 2 * y + 2 * z) / 3][len(shape) - 1]
    noise = np.random.default_rng(1).normal(0, 0.2, shape)
    state = field_state(5 + np.sin(2 * np.pi * along / length) + noise, kind=kind)
    assert measure("wavelength(u)", state) == approx(length, rel=0.04)


@given(st.integers(1, 12), st.integers(-12, 12), st.sampled_from(["square", "hexagonal"]))
def test_the_wavelength_of_a_mode_of_the_torus_is_exact(m, n, kind):
    j, i = np.indices((40, 60))
    state = field_state(np.cos(2 * np.pi * (m * i / 60 + n * j / 40)), kind=kind, periodic="xy")
    across = n / 40 if kind == "square" else (n / 40 - m / 120) / (math.sqrt(3) / 2)
    assert measure("wavelength(u)", state) == approx(1 / math.hypot(m / 60, across))


def test_the_wavelength_in_a_round_domain():
    x, y, _ = coordinates((100, 100))
    disc = np.hypot(x - 50, y - 50) < 45
    state = field_state(np.where(disc, 9 + np.cos(2 * np.pi * x / 18), np.nan), domain=disc)
    assert measure("wavelength(u)", state) == approx(18, rel=0.03)


def test_a_flat_or_failed_field_has_no_pattern():
    flat = field_state(2 + 1e-12 * np.random.default_rng(1).random((20, 20)))
    assert measure("spots(u)", flat) == 0
    for name in ("wavelength", "polarity", "spot_area", "spot_elongation", "mirror_symmetry"):
        assert math.isnan(measure(f"{name}(u)", flat))
    assert math.isnan(measure("spots(u)", field_state(np.array([1, np.nan, 0]))))


def test_a_spot_on_a_periodic_corner_counts_once():
    x, y, _ = coordinates((40, 40))
    values = np.roll(bumps(x, y, [(20, 20), (10, 30), (30, 8)]), (20, 20), (0, 1))
    assert measure("spots(u)", field_state(values)) == 6
    state = field_state(values, periodic="xy")
    assert measure("spots(u)", state) == 3
    assert measure("spots(-u, above=2)", state) == 0
    assert measure("spots(u, min_size=50)", state) == 0
    assert measure("spot_area(u)", state) == 21
    assert measure("spot_elongation(u)", state) == approx(1)
    assert measure("spot_elongation(u)", field_state(bumps(x / 3, y, [(6, 20)], 5))) == approx(3, rel=0.05)


@pytest.mark.parametrize("kind", ["square", "hexagonal"])
def test_a_ring_of_five_spots(kind):
    x, y, _ = coordinates((110, 110), kind)
    angles = 2 * np.pi * np.arange(5) / 5
    values = bumps(x, y, zip(70.3 + 22 * np.cos(angles), 45.6 + 22 * np.sin(angles), strict=True), 5)
    state = field_state(values, kind=kind)
    assert measure("spots(u)", state) == 5
    assert measure("rotational_symmetry(u, 5)", state) > 0.98
    assert measure("rotational_symmetry(u, 6)", state) < 0.5
    assert measure("mirror_symmetry(u, axis=y)", state) > 0.98
    assert measure("mirror_symmetry(u, axis=x)", state) < 0.2
    shifted = field_state(np.roll(values, 50, (0, 1)), kind=kind, periodic="xy")
    assert measure("rotational_symmetry(u, 5)", shifted) > 0.98


def test_symmetry_of_cell_types():
    assert measure("mirror_symmetry()", drawn("...aBBc. ....BB..")) == 1
    assert measure("mirror_symmetry(about=domain)", drawn("....aBBc .....BB.")) < 0
    assert measure("mirror_symmetry()", drawn("aaBB aaBB")) == -1
    assert measure("rotational_symmetry(n=2)", drawn("aB Bc")) == 1


def test_polarity():
    x, y, _ = coordinates((30, 30))
    assert measure("polarity(u)", field_state(2 * x - y)) == approx(1)
    assert measure("polarity(u)", field_state((x - 14.5) ** 2)) == approx(0, abs=1e-9)
    assert measure("polarity(u)", field_state(x > 14.5)) == approx(math.sqrt(3) / 2, rel=0.01)
