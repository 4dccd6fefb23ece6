"""Diffusion against closed forms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.engine.support import LATTICES, declare, objects, population, refusal, run, system, tag


def field(value, rate, *children):
    return declare("Field", "u", value, tag("Diffusion", rate=rate), *children)


def edge(side, value, **attributes):
    return tag("BoundaryValue", boundary=side, value=value, **attributes)


@pytest.mark.parametrize(("lattice", "dimensions"), LATTICES.items())
def test_a_point_spreads_with_variance_2dt_along_each_axis(lattice, dimensions):
    center = {"linear": (15, 0, 0), "square": (15, 15, 0), "hexagonal": (23, 16 * 0.75**0.5, 0)}.get(lattice, (15,) * 3)
    point = "(s.x - {})^2 + (s.y - {})^2 + (s.z - {})^2 < 0.1".format(*center)
    done = run(field(point, 0.5), lattice=lattice, size=(31, 31, 31), stop=2)
    spread = (done["u"][..., None] * (done["s"] - center) ** 2).sum(axis=(0, 1, 2))
    assert spread[:dimensions] == pytest.approx([2 * 0.5 * 2] * dimensions)


@pytest.mark.parametrize(
    ("boundary", "wave", "waves"),
    [
        ("periodic", "sin(2 * pi * s.x / 60)", 2 * np.pi / 60),
        ("noflux", "cos(pi * (s.x + 0.5) / 60)", np.pi / 60),
        ("constant", "sin(pi * (s.x + 1) / 61)", np.pi / 61),
    ],
)
def test_the_slowest_mode_of_each_boundary_decays_at_its_rate(boundary, wave, waves):
    done = run(
        field(wave, 2), declare("Field", "first", wave), lattice="linear", size=(60, 0, 0), boundary=boundary, stop=50
    )
    assert done["u"] == pytest.approx(done["first"] * np.exp(-2 * waves**2 * 50), abs=1e-3)


def test_the_node_length_scales_the_rate_and_an_expression_is_read_whole():
    line = {"lattice": "linear", "size": (20, 0, 0), "stop": 5}
    scaled = run(declare("Constant", "d", 2), field("s.x", "2 * d"), in_lattice=tag("NodeLength", value=2), **line)
    assert scaled["u"] == pytest.approx(run(field("s.x", 1), **line)["u"])


def test_fixed_edges_give_a_straight_line():
    done = run(field(0, 1, edge("-x", 1), edge("x", 12)), size=(10, 3, 0), boundary=["constant", "noflux"], stop=400)
    assert done["u"][0] == pytest.approx(np.tile(np.arange(2, 12), (3, 1)))


def test_an_edge_that_follows_the_time_drags_the_field_along():
    done = run(field(0, 10, edge("-x", "t", type="constant")), lattice="linear", size=(1, 0, 0), stop=20)
    assert done["u"].item() == pytest.approx(20 - 1 / 10, abs=1e-6)


@pytest.mark.parametrize("lattice", ["linear", "square", "cubic"])
def test_a_flux_edge_lets_in_its_value_per_time(lattice):
    done = run(field(0, 1, edge("x", 0.25, type="flux")), lattice=lattice, size=(8, 3, 2), stop=6)
    assert done["u"].sum(axis=2) == pytest.approx(0.25 * 6)


def test_a_constant_domain_edge_fills_the_domain():
    domain = tag("Domain", tag("Expression", "abs(s.x - 5) + abs(s.y - 5) &lt; 4"), boundary_type="constant")
    done = run(field(0, 1, edge("domain", 3)), size=(11, 11, 0), in_lattice=domain, stop=100)
    assert done.world.lattice.domain.sum() == 25
    assert done["u"][done.world.lattice.domain] == pytest.approx(3)


def test_a_step_too_long_for_diffusion_is_subdivided():
    done = run(field("s.x == 3", 100), system("euler", 5, u=0), size=(7, 7, 0), stop=10)
    assert done["u"] == pytest.approx(1 / 7)


def test_a_well_mixed_field_is_its_mean():
    mixed = declare("Field", "u", "s.x", tag("Diffusion", well_mixed="true"))
    assert run(mixed, size=(5, 2, 0))["u"] == pytest.approx(2)


def test_a_negative_rate_is_refused():
    assert "rate is -1" in refusal(field(0, -1))


@settings(max_examples=30)
@given(
    lattice=st.sampled_from(list(LATTICES)),
    size=st.tuples(*[st.integers(1, 9)] * 3),
    boundary=st.tuples(*[st.sampled_from(["periodic", "noflux"])] * 3),
    has_holes=st.booleans(),
    rate=st.floats(0.01, 20),
)
def test_closed_diffusion_keeps_its_mass_and_its_bounds(lattice, size, boundary, has_holes, rate):
    domain = tag("Domain", tag("Expression", "cos(7 * s.x + s.y^2 + 3 * s.z) + 0.5")) * has_holes
    first = "1 + sin(s.x + 2 * s.y + 5 * s.z)"
    parts = {"lattice": lattice, "size": size, "boundary": boundary, "in_lattice": domain}
    done = run(field(first, rate), declare("Field", "first", first), **parts)
    assert done["u"].sum() == pytest.approx(done["first"].sum(), rel=1e-12)
    assert done["u"].min() >= 0 and done["u"].max() <= done["first"].max() + 1e-12


@pytest.mark.parametrize(("lattice", "mode"), [("square", "m.x"), ("cubic", "m.x"), ("cubic", "m.z")])
def test_the_first_harmonic_of_a_membrane_decays_at_its_rate(lattice, mode):
    dimensions = LATTICES[lattice]
    membranes = declare("MembraneProperty", "q", f"2 + {mode}", tag("Diffusion", rate=0.5))
    done = run(
        system("euler", 0.05, x=0),
        declare("Variable", "x"),
        types={"a": [membranes, declare("MembraneProperty", "first", mode), system("euler", 0.05, q=0)]},
        cells=population("a", objects("Sphere", center=(6, 6, 6 * (dimensions == 3)), radius=4)),
        lattice=lattice,
        size=(12, 12, 12),
        membrane=40,
        stop=10,
    )
    (volume,) = done["cell.volume"]
    radius = (volume / np.pi) ** 0.5 if dimensions == 2 else (0.75 * volume / np.pi) ** (1 / 3)
    assert done["q"] == pytest.approx(2 + done["first"] * np.exp(-0.5 * (dimensions - 1) / radius**2 * 10), abs=5e-3)
