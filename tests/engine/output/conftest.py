import io
from itertools import count

import pytest

from morpheus_ray.engine.launch import Launch, launch

MODEL = """<MorpheusModel version="4">
<Description><Title>outputs</Title></Description>
<Space>
  <Lattice class="{lattice}"><Size symbol="size" value="{size}"/><Neighborhood><Order>1</Order></Neighborhood>
    {space}</Lattice>
  <SpaceSymbol symbol="s"/>{membranes}
</Space>
<Time><StartTime value="0"/><StopTime value="{stop}"/><TimeSymbol symbol="t"/><RandomSeed value="1"/></Time>
<Global>
  <Field symbol="f" name="signal" value="s.x + 10*s.y + 100*s.z"/><Variable symbol="v" value="1/3"/>{globals}
</Global>
{cells}
<Analysis>
{analysis}
</Analysis>
</MorpheusModel>"""

MEMBRANES = '<MembraneLattice><Resolution value="4"/><SpaceSymbol symbol="m"/></MembraneLattice>'

# Seen from above, with the origin at the bottom left:   . . . 1
#                                                        3 . . .
#                                                        2 2 . .
CELLS = """<CellTypes>
  <CellType name="medium" class="medium"/>
  <CellType name="A" class="biological">
    <Property symbol="p" value="10 * cell.id"/><PropertyVector symbol="d" value="1, 0, 0"/>
    <MembraneProperty symbol="rim" value="m.phi"><Diffusion rate="0"/></MembraneProperty>
  </CellType>
  <CellType name="B" class="biological"/>
</CellTypes>
<CellPopulations>
  <Population type="B" size="1"><Cell id="1"><Nodes>3,2,0</Nodes></Cell></Population>
  <Population type="A" size="2">
    <Cell id="2"><Nodes>0,0,0;1,0,0</Nodes></Cell><Cell id="3"><Nodes>0,1,0</Nodes></Cell>
  </Population>
</CellPopulations>"""


class Refused(Exception):
    """Carries what the simulation wrote to stderr."""


@pytest.fixture
def simulate(tmp_path):
    """Runs a small model with the given Analysis, and returns its output folder."""
    numbers = count()

    def run(analysis, lattice="square", size="4, 3, 0", stop=1, cells=CELLS, space="", globals=""):
        folder = tmp_path / f"run{next(numbers)}"
        (folder / "out").mkdir(parents=True)
        membranes = MEMBRANES if "MembraneProperty" in cells else ""
        parts = {"lattice": lattice, "size": size, "stop": stop, "cells": cells, "space": space, "globals": globals}
        text = MODEL.format(analysis=analysis, membranes=membranes, **parts)
        (folder / "model.xml").write_text(text, encoding="utf-8")
        errors = io.StringIO()
        if launch(Launch(folder / "model.xml", folder / "out"), io.StringIO(), errors):
            raise Refused(errors.getvalue())
        return folder / "out"

    return run


@pytest.fixture
def refusal(simulate):
    """The message with which a model is refused, which must name a line."""

    def run(analysis, **options):
        with pytest.raises(Refused, match=r"model\.xml:\d+: error") as refused:
            simulate(analysis, **options)
        return str(refused.value)

    return run
