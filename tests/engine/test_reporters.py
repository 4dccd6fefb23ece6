"""Mappers and reporters, on three cells whose every value can be worked out by hand.

. . . . . .
. 1 1 2 2 .
. 1 1 3 . .
. . . . . .
"""

import numpy as np
import pytest

from tests.engine.support import cell, contact, cpm, declare, objects, population, report, run, tag

CELLS = cell((1, 1), (2, 1), (1, 2), (2, 2)), cell((3, 2), (4, 2)), cell((3, 1))
OWN = declare("Property", "p", "10 * cell.id"), declare("Property", "r"), declare("PropertyVector", "v", "0, 0, 0")


def reported(*reporters, in_global=()):
    symbols = (
        declare("Field", "u", "-s.x"),
        declare("Constant", "p", 0),
        declare("Variable", "x"),
        declare("Field", "w"),
    )
    parts = {"potts": cpm(order=1, surface=1, threshold=1e9), "size": (6, 4, 0), "order": 1, "membrane": 4}
    return run(*symbols, *in_global, types={"a": [*OWN, *reporters]}, cells=population("a", *CELLS), **parts)


@pytest.mark.parametrize(
    ("mapping", "expected"),
    [
        ("sum", [-6, -7, -3]),
        ("average", [-1.5, -3.5, -3]),
        ("variance", [0.25, 0.25, 0]),
        ("minimum", [-2, -4, -3]),
        ("maximum", [-1, -3, -3]),
    ],
)
def test_a_field_is_mapped_to_cells(mapping, expected):
    assert reported(report("Mapper", "u", "r", mapping))["r"].tolist() == expected


def test_discrete_is_the_commonest_value():
    assert reported(report("Mapper", "p", "x", "sum"))["x"] == 60
    assert reported(report("Mapper", "p + 0 * u", "x", "discrete"))["x"] == 10


def test_a_property_is_mapped_to_the_sites_of_its_cell():
    done = reported(report("Mapper", "p", "w"))
    assert (done["w"] == 10 * done.ids).all()


def test_a_mappers_time_step_is_named_as_ignored():
    mapper = tag("Mapper", tag("Input", value="p"), tag("Output", symbol_ref="r"), time_step=5)
    (warning,) = reported(mapper).world.warnings
    assert "Mapper: time-step is ignored" in str(warning)


def test_vectors_are_mapped():
    assert reported(report("VectorMapper", "s", "v", "average"))["v"].tolist() == [
        [1.5, 1.5, 0],
        [3.5, 2, 0],
        [3, 1, 0],
    ]


@pytest.mark.parametrize(
    ("value", "attributes", "expected"),
    [
        ("p", {"scaling": "cell"}, [50 / 3, 40 / 3, 10]),
        ("p", {"scaling": "length"}, [50 / 8, 40 / 6, 30 / 4]),
        ("p", {"noflux_cell_medium": "true"}, [25, 20, 15]),
        ("p - local.p", {"noflux_cell_medium": "true"}, [15, 0, -15]),
        ("u", {}, [-1.5, -3.5, -3]),
        ("u", {"noflux_cell_medium": "true"}, [-2, -3, -8 / 3]),
    ],
)
def test_the_mean_of_a_cells_surroundings(value, attributes, expected):
    assert reported(report("NeighborhoodReporter", value, "r", "average", **attributes))["r"] == pytest.approx(expected)


def test_vectors_are_gathered_from_neighbours():
    reporter = report("NeighborhoodVectorReporter", "cell.center", "v", "sum", scaling="cell", exclude_medium="true")
    assert reported(reporter)["v"][0].tolist() == [6.5, 3, 0]


def test_a_membrane_gets_what_lies_in_each_direction():
    done = reported(declare("MembraneProperty", "q"), report("NeighborhoodReporter", "p", "q"))
    assert done["q"][2].ravel().tolist() == [0, 20, 10, 0]


def test_sites_gather_from_their_neighbours_across_periodic_edges():
    parts = (
        declare("Field", "u", "s.x + 10 * s.y"),
        declare("Field", "w"),
        report("NeighborhoodReporter", "u", "w", "sum"),
    )
    done = run(*parts, size=(4, 3, 0), order=1, boundary="periodic")
    assert (done["w"] == sum(np.roll(done["u"], step, axis) for step in (1, -1) for axis in (1, 2))).all()


def test_motility_is_the_change_of_the_centre():
    outputs = tag("Velocity", symbol_ref="v"), tag("Displacement", symbol_ref="way")
    terms = [
        *(declare("PropertyVector", name, "cell.center") for name in ("v", "way", "start")),
        tag("VolumeConstraint", target=20, strength=1),
        tag("MotilityReporter", *outputs, time_step=8),
    ]
    placed = population("a", objects("Sphere", center=(10, 10, 0), radius=2.5))
    done = run(types={"a": terms}, potts=cpm(contact("a", "medium", 2)), cells=placed, size=(20, 20, 0), stop=8)
    assert done["way"].any() and done["way"] == pytest.approx(done["cell.center"] - done["start"])
    assert done["v"] == pytest.approx(done["way"] / 8)
