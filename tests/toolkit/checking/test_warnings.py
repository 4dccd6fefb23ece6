import re

import numpy as np
import pytest

from morpheus_ray.engine.simulation import Simulation
from morpheus_ray.morpheusml import parse_model
from morpheus_ray.toolkit.checking import check_text
from tests.toolkit.checking.support import (
    ANALYSIS,
    CELL,
    CONTACT,
    FIELD,
    GLOBAL,
    LOGGER,
    POPULATION,
    PROPERTY,
    assign,
    mapper,
    model,
    plot,
    system,
    the_finding,
)

VOLUME = '<VolumeConstraint target="50" strength="1"/>'
DECAY = '<Function symbol="f"><Expression>-v</Expression></Function>'
DEATH = "<CellDeath><Condition>time > 3</Condition></CellDeath>"
SHRINKING = PROPERTY + DEATH.replace("</CellDeath>", '<Shrinkage target-volume="p" remove-volume="3"/></CellDeath>')
ADDING = '<AddCell overwrite="true"><Count>1</Count><Distribution>1</Distribution></AddCell>'
CONNECTED = "<ConnectivityConstraint/>"
RANDOM_START = assign("InitProperty", "p", "k + rand_uni(0, 1)")
SPHERES = """<InitCellObjects><Arrangement repetitions="1, 1, 1" displacements="1, 1, 1"><Sphere center="20, 20, 0" \
radius="4"/></Arrangement></InitCellObjects>"""


def event(trigger, condition):
    return f'<Event trigger="{trigger}"><Condition>{condition}</Condition>{assign("Rule", "x", "0")}</Event>'


def diffusing(rate):
    return f'<Field symbol="u" value="1"><Diffusion rate="{rate}"/></Field>'


MISLEADING = [
    ({"globals_": FIELD, "cell": '<Property symbol="u" value="0"/>'}, CELL, "hides the Field of line 6"),
    ({"globals_": system('<Constant symbol="k" value="1"/>')}, GLOBAL, "hides the Constant of line 5"),
    ({"globals_": assign("Equation", "x", "x + 1")}, GLOBAL, "cycle 'x -> x'"),
    ({"globals_": assign("Equation", "x", "v") + assign("Equation", "v", "x")}, GLOBAL, "cycle 'x -> v -> x'"),
    ({"globals_": assign("Equation", "x", "v") + system(assign("DiffEqn", "x", "1"))}, GLOBAL, "overwrites"),
    ({"analysis": "<ModelGraph/>"}, 18, "no tables and no pictures"),
    ({"analysis": LOGGER.replace('"5"', '"2.5"')}, ANALYSIS, "no multiple of the MCSDuration"),
    ({"edits": {'cells="3"': 'cells="50"'}}, 15, "need 2,500 sites, but there are 1,600"),
    ({"cell": '<Property symbol="p" value="400 * k"/>', "edits": {'target="50"': 'target="p"'}}, 15, "need 3,600"),
    ({"globals_": diffusing("3e8")}, GLOBAL, "hours or more"),
    ({"edits": {VOLUME: ""}}, 7, "without a VolumeConstraint"),
    ({"cell": SHRINKING + CONNECTED + ADDING}, CELL, "makes that a ring"),
]
OFFICIAL = [
    ({"cell": SHRINKING.replace('volume="p"', 'volume="v"')}, CELL, "more than the dying cell"),
    ({"cell": SHRINKING.replace(' remove-volume="3"', "")}, CELL, "aborts at the first death"),
    ({"globals_": system("", "runge")}, GLOBAL, 'refuses solver="runge"'),
    ({"globals_": '<Field symbol="u"/>'}, GLOBAL, "refuses it without 'value'"),
    ({"globals_": diffusing('1" well-mixed="true')}, GLOBAL, "together with well-mixed"),
    ({"globals_": FIELD, "analysis": plot('<Cells value="u"/>')}, ANALYSIS, "each cell gets one colour"),
    ({"analysis": plot('<Cells><ColorMap><Color value="0" color="red"/></ColorMap></Cells>')}, ANALYSIS, "single"),
    ({"globals_": diffusing("k")}, GLOBAL, "misreads 'k'"),
    ({"globals_": '<Constant symbol="&#955;" value="1"/>'}, GLOBAL, "character code"),
    ({"edits": {"40, 40, 0": "40 40 0"}}, 3, "without commas"),
    ({"edits": {"<Order>2": "<Order>7"}}, 13, "order above 6"),
    ({"edits": {'version="4"': 'version="2"'}}, 1, "does not upgrade"),
    ({"globals_": mapper("cell.volume")}, GLOBAL, "refuses 'cell.volume' here"),
    ({"contact": '<Contact type1="a" type2="m" value="cell.volume"/>'}, CONTACT, "refuses 'cell.volume' here"),
    ({"cell": PROPERTY, "analysis": plot('<Field symbol-ref="p"/>')}, ANALYSIS, "refuses 'p' here"),
    ({"analysis": plot('<Cells value="2 * cell.id"/>')}, ANALYSIS, "anything but a symbol"),
    ({"analysis": LOGGER.replace('"x"', '"size"')}, ANALYSIS, "whole vector"),
    ({"edits": {"<TextOutput/>": ""}}, ANALYSIS, "writes nothing"),
    ({"cell": PROPERTY, "population": RANDOM_START}, POPULATION, "reads the global 'k' as 0"),
    ({"cell": PROPERTY, "population": assign("InitProperty", "p", "space.x")}, POPULATION, "varies by site"),
    ({"globals_": FIELD, "cell": PROPERTY + system(assign("DiffEqn", "p", "u"))}, CELL, "at the cell's centre"),
    ({"globals_": assign("Equation", "x", "celltype.a.size"), "cell": DEATH}, GLOBAL, "never updates"),
    ({"globals_": system(assign("DiffEqn", "v", "rand_norm(0, 1)"))}, GLOBAL, "does not scale this noise"),
    ({"globals_": DECAY + system(assign("DiffEqn", "v", "f"), "heun")}, GLOBAL, "holds 'f' fixed"),
    ({"globals_": event("on change", "x > 1")}, GLOBAL, "only the first time"),
    ({"cell": '<Chemotaxis field="k" strength="1" retraction="false"/>'}, CELL, "ignores retraction"),
    ({"globals_": diffusing(1), "edits": {"square": "hexagonal"}}, GLOBAL, "leak"),
]
NEWER = [
    ({"edits": {'version="4"': 'version="5"'}}, 1, "file version 5"),
    ({"edits": {"<Order>2": "<Order>optimal"}}, 13, "'optimal'"),
    ({"globals_": event("when-true", "1")}, GLOBAL, 'trigger="when-true"'),
    ({"cell": '<SurfaceMotion activity="1" strength="1"/>'}, CELL, "SurfaceMotion"),
    ({"analysis": plot('<Cells value="cell.eccentricity"/>')}, ANALYSIS, "cell.eccentricity"),
]


@pytest.mark.parametrize(
    ("category", "parts", "line", "cause"),
    [
        (category, *case)
        for category, cases in {"misleading": MISLEADING, "official": OFFICIAL, "newer-release": NEWER}.items()
        for case in cases
    ],
)
def test_a_warning_has_its_line_and_cause(category, parts, line, cause):
    finding = the_finding(model(**parts))
    assert (finding.severity, finding.category, finding.line) == ("warning", category, line)
    assert cause in finding.cause


@pytest.mark.parametrize(
    "parts",
    [
        {"cell": '<Property symbol="k" value="1"/>'},
        {"globals_": '<Function symbol="f"><Parameter symbol="v"/><Expression>v</Expression></Function>'},
        {"globals_": system(assign("Rule", "x", "x + 1"))},
        {"globals_": '<Constant symbol="cell.volume" value="0"/>' + mapper("cell.volume")},
        {"cell": mapper("cell.volume")},
        {"cell": SHRINKING + ADDING},
        {"cell": SHRINKING + CONNECTED + ADDING.replace("true", "false")},
        {"cell": '<Property symbol="p" value="k"/>', "population": RANDOM_START},
        {"globals_": event("on change", "time > 1")},
        {"globals_": system(DECAY + assign("DiffEqn", "v", "f"), "heun")},
        {"cell": "<FreezeMotion><Condition>1</Condition></FreezeMotion>", "edits": {VOLUME: ""}},
        {"edits": {'cells="3"': 'cells="35"'}},
    ],
)
def test_common_idioms_get_no_warning(parts):
    assert check_text(model(**parts)).findings == ()


def test_an_ignored_attribute_is_to_be_removed():
    stepped = mapper("cell.volume").replace("<Mapper>", '<Mapper time-step="2">')
    plotter = plot("<Cells/>").replace("<Gnuplotter", '<Gnuplotter log-commands="true"')
    findings = check_text(model(cell=stepped, analysis=plotter), thorough=True).findings
    assert [each.fix for each in findings] == ["remove time-step", "remove log-commands"]


def final_volumes(text):
    with np.errstate(all="ignore"):
        simulation = Simulation(parse_model(text), seed=1)
        for _ in simulation.run():
            pass
        return simulation.view.builtin("cell.volume").on_cells(simulation.view.slots())


@pytest.mark.parametrize(("is_seeded", "weak", "enough"), [(True, 0.05, 0.5), (False, 0.05, 0.3)])
def test_a_weak_volume_constraint_is_told_and_its_fix_works(is_seeded, weak, enough):
    def with_strength(strength):
        edits = {'strength="1"': f'strength="{strength}"', 'StopTime value="10"': 'StopTime value="500"'}
        edits |= {} if is_seeded else {'cells="3"': 'cells="0"'}
        contacts = '<Contact type1="a" type2="m" value="16"/>'
        return model(contact=contacts, population="" if is_seeded else SPHERES, edits=edits)

    finding = the_finding(with_strength(weak))
    assert "too weak" in finding.cause
    assert final_volumes(with_strength(weak)).max() < 5
    for strength in (enough, re.search(r'strength="(.+)"', finding.fix)[1]):
        assert check_text(with_strength(strength)).findings == ()
        assert final_volumes(with_strength(strength)).min() > 25


def test_what_the_scheduler_warns_of_or_refuses_is_found_without_a_run():
    def with_system(step):
        rule = '<Rule symbol-ref="n"><Expression>n + 1</Expression></Rule>'
        parts = f'<Variable symbol="n" value="1"/><System solver="euler" time-step="{step}">{rule}</System>'
        return check_text(model(edits={"<Global>": f"<Global>{parts}"}))

    assert any("computed once" in each.cause for each in with_system("n").warnings)
    assert any("would take over" in each.cause for each in with_system("1e-15").errors)
