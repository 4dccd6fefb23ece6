"""Every output, with options drawn from its declaration, either writes or is refused by line."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from morpheus_ray.engine.output import OUTPUT_TAGS
from morpheus_ray.morpheusml.elements.analysis import OUTPUTS
from morpheus_ray.morpheusml.schema import REQUIRED, Type
from tests.engine.output.conftest import CELLS, Refused

TEXTS = {"cell-ids": ["2", "1-3", "9"], "color": ["red", "#123456"], "fontcolor": ["blue"]}
NO_CELLS_LEFT = re.sub(r"<CellPopulations>.*", "", CELLS, flags=re.DOTALL)
PERIODIC = '<BoundaryConditions><Condition boundary="x" type="periodic"/></BoundaryConditions>'
DOMAIN = '<Domain boundary-type="noflux"><Expression>s.x + s.y &lt; 6</Expression></Domain>'
WORLDS = [
    {},
    {"cells": ""},
    {"cells": NO_CELLS_LEFT},
    {"space": DOMAIN, "size": "6, 6, 0"},
    {"lattice": "hexagonal", "space": PERIODIC},
    {"lattice": "cubic", "size": "4, 3, 2"},
    {"lattice": "linear", "size": "5, 0, 0", "cells": ""},
]


def values(attribute, has_cells):
    symbols = ["v", "t", "f", "s.x", *(["p", "rim", "cell.id", "cell.type", "cell.center.x"] if has_cells else [])]
    if attribute.name == "time-step":
        return ["1", "0.5", "0"]
    if attribute.name == "include-boundary":
        return ["false"]
    return {
        Type.CHOICE: list(attribute.choices),
        Type.FLAG: ["true", "false"],
        Type.INTEGER: ["0", "1"] if attribute.name == "slice" else ["1", "3", "7"],
        Type.NUMBER: ["0", "0.5", "30"],
        Type.TRIPLE: ["200, 150, 0", "40, 300, 0"],
        Type.TEXT: TEXTS.get(attribute.name, ["name", "a, b"]),
        Type.SCALAR: symbols if attribute.name in ("value", "symbol-ref", "condition") else ["0", "1", "-2", "25"],
        Type.VECTOR: ["s", "1, v, 0", *(["d"] if has_cells else [])],
        Type.CELL_TYPE: ["A", "A", "B", "medium"],
        Type.CELL_TYPES: ["A", "A, B"],
    }.get(attribute.type, symbols)


def draw_element(data, declaration, has_cells):
    attributes = "".join(
        f' {attribute.name}="{data.draw(st.sampled_from(values(attribute, has_cells)))}"'
        for attribute in declaration.attributes
        if attribute.default == REQUIRED or data.draw(st.booleans())
    )
    children = "".join(
        draw_element(data, child.declaration, has_cells)
        for child in declaration.children
        for _ in range(data.draw(st.integers(int(child.is_required), 1 + child.is_repeated)))
    )
    return f"<{declaration.tag}{attributes}>{children}</{declaration.tag}>"


def test_every_declared_output_has_a_writer():
    assert {declaration.tag for declaration in OUTPUTS} == OUTPUT_TAGS


@pytest.mark.parametrize("declaration", OUTPUTS, ids=lambda declaration: declaration.tag)
@settings(max_examples=30)
@given(data=st.data(), world=st.sampled_from(WORLDS))
def test_no_options_crash(simulate, declaration, data, world):
    try:
        out = simulate(draw_element(data, declaration, world.get("cells") != ""), **world)
    except Refused as refused:
        assert re.search(r"model\.xml:\d+: error", str(refused))
    else:
        assert {path.name for path in out.parent.iterdir()} == {"model.xml", "out"}
