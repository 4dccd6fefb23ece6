import pytest

from morpheus_ray.morpheusml import Granularity, Kind
from morpheus_ray.morpheusml.dependencies import reads, writes
from tests.morpheusml.support import MEDIUM, cell_type, element, evaluate, function, load, names, rule, the_error

P = '<Property symbol="p" value="1"/>'
X = '<Variable symbol="x" value="1"/>'
DEFAULT_P = '<Constant symbol="p" value="0"/>'
CPM = """<CPM><Interaction>{}</Interaction><ShapeSurface><Neighborhood><Order>2</Order></Neighborhood></ShapeSurface>\
<MonteCarloSampler stepper="edgelist"><MCSDuration value="1"/><MetropolisKinetics temperature="x" yield="dir.x"/>\
<Neighborhood><Order>2</Order></Neighborhood></MonteCarloSampler></CPM>"""


def first_term(model, tag, attribute):
    return element(model, tag).expression(attribute).terms[0]


def test_an_inner_symbol_hides_an_outer_one_but_not_from_a_function():
    system = f'<System><Constant symbol="k" value="20"/>{rule("x", "k + outer")}</System>'
    model = load(X + '<Constant symbol="k" value="1"/>' + function("outer", "k") + system)
    assert evaluate(first_term(model, "Rule", "Expression")) == 21


def test_symbols_come_after_those_that_their_values_read():
    chain = "".join(f'<Constant symbol="c{i}" value="c{i + 1}"/>' for i in range(3000))
    model = load(chain + '<Constant symbol="c3000" value="f"/>' + function("f", "size.x"))
    order = [symbol.name for symbol in model.symbols if symbol.name[0] in "cf" or symbol.name == "size"]
    assert order == ["size", "f", *(f"c{i}" for i in range(3000, -1, -1))]


def test_a_global_symbol_is_the_default_of_a_composite():
    model = load(DEFAULT_P + function("f", "p"), cell_type(P) + cell_type(function("g", "p"), "b"))
    composite = first_term(model, "Function", "Expression").symbol
    assert (composite.kind, composite.granularity) == (Kind.COMPOSITE, Granularity.CELL)
    assert composite.variants[model.cell_types[0]].kind is Kind.PROPERTY
    assert composite.default.kind is Kind.CONSTANT
    assert model.cell_types[1].child("Function").expression("Expression").terms[0].symbol is composite.default


def test_a_global_system_assigns_and_reads_the_default():
    model = load(f'<Field symbol="p"/><System>{rule("p", "p", "DiffEqn")}</System>', cell_type(P))
    assert element(model, "DiffEqn").symbol("symbol-ref").kind is Kind.FIELD
    assert first_term(model, "DiffEqn", "Expression").symbol.kind is Kind.FIELD


def test_a_missing_medium_is_added_last():
    model = load("", cell_type())
    assert [(each.string("name"), each.string("class")) for each in model.cell_types] == [
        ("a", "biological"),
        ("Medium", "medium"),
    ]
    assert model.root.scope.find("celltype.a.size").element is model.cell_types[0]


def test_the_medium_may_be_given_a_volume():
    model = load('<Constant symbol="cell.volume" value="0"/>' + function("f", "cell.volume"), cell_type())
    leaves = element(model, "Function").expression("Expression").reads
    assert {symbol.kind for symbol in leaves} == {Kind.BUILTIN, Kind.CONSTANT}


REPORTER = """<NeighborhoodReporter><Input value="p - local.p"/><Output symbol-ref="p" mapping="sum"/>\
</NeighborhoodReporter>"""


def test_a_reporter_reads_the_neighbour_and_the_cell_itself():
    model = load(DEFAULT_P, cell_type(P + REPORTER))
    neighbor, own = first_term(model, "Input", "value").arguments
    assert (neighbor.side, neighbor.symbol.kind) == ("", Kind.COMPOSITE)
    assert (own.side, own.symbol.kind) == ("local", Kind.PROPERTY)
    assert not model.warnings


def test_a_symbol_that_a_neighbour_may_lack_is_a_warning():
    (warning,) = load("", cell_type(P + REPORTER) + MEDIUM).warnings
    assert "'p' is not defined for the cell type 'medium'" in warning.cause


def test_a_contact_reads_each_cell_in_its_own_type():
    contact = '<Contact type1="b" type2="a" value="cell1.p * cell2.p"><AddonAdhesion adhesive="p"/></Contact>'
    model = load(X, cell_type(P) + cell_type(P, "b"), CPM.format(contact))
    sides = first_term(model, "Contact", "value").arguments
    assert [(read.side, read.symbol.scope.cell_type.string("name")) for read in sides] == [
        ("cell1", "b"),
        ("cell2", "a"),
    ]
    assert element(model, "Contact").cell_type("type1") is model.cell_types[1]
    assert first_term(model, "MetropolisKinetics", "yield").symbol.role == "dir"


def test_triggers_see_the_daughter_and_the_new_type():
    division = f"""<CellDivision division-plane="random" daughterID="d"><Condition>1</Condition>
        <Triggers>{rule("p", "d")}</Triggers></CellDivision>"""
    change = f"""<ChangeCellType newCellType="b"><Condition>p</Condition>
        <Triggers>{rule("p", "0")}</Triggers></ChangeCellType>"""
    model = load("", cell_type(P + division + change) + cell_type(P, "b"))
    daughter = first_term(model, "Rule", "Expression").symbol
    assert (daughter.kind, daughter.element) == (Kind.LOCAL, element(model, "CellDivision"))
    changed = element(model, "ChangeCellType").child("Triggers/Rule")
    assert changed.symbol("symbol-ref").scope.cell_type is changed.scope.cell_type is model.cell_types[1]


def test_outputs_may_show_what_only_some_types_have():
    logger = '<Logger><Input><Symbol symbol-ref="p"/></Input>{}</Logger>'
    restricted = logger.format('<Restriction><Celltype celltype="a"/></Restriction>')
    model = load("", cell_type(P), f"<Analysis>{logger.format('')}{restricted}</Analysis>")
    columns = model.root.find_all("Analysis/Logger/Input/Symbol")
    assert [column.symbol("symbol-ref").kind for column in columns] == [Kind.COMPOSITE, Kind.PROPERTY]


def test_a_system_may_read_its_rates():
    model = load(
        f'{X}<Variable symbol="y" value="0"/><System>{rule("y", "x.rate")}{rule("x", "1", "DiffEqn")}</System>'
    )
    assert first_term(model, "Rule", "Expression").symbol.element is element(model, "DiffEqn")


def test_dependencies_are_leaves():
    system = f"""<System><Intermediate symbol="i" value="f"/>{rule("u", "i", "DiffEqn")}{rule("w", "time")}</System>"""
    fields = '<Field symbol="u"/><Field symbol="w"/>'
    model = load(X + fields + DEFAULT_P + function("f", "p") + system, cell_type(P + REPORTER), CPM.format(""))
    assert names(reads(element(model, "System"))) == ["p", "p", "time", "u"]
    assert names(writes(element(model, "System"))) == ["u", "w"]
    assert "cell.center" in names(reads(element(model, "NeighborhoodReporter")))
    assert names(reads(element(model, "CPM"))) == ["x"]
    assert {"cell.center", "cell.volume"} <= set(names(writes(element(model, "CPM"))))


@pytest.mark.parametrize(
    ("globals_", "cells", "cause"),
    [
        (X + X, "", "'x' is already declared on line 5"),
        ("", '<Property symbol="cell.volume" value="1"/>', "already built in"),
        ('<ConstantVector symbol="p" value="1, 0, 0"/>', P, "a vector in one scope and a scalar in another"),
        (DEFAULT_P + rule("p", "1", "Equation"), "", "is a Constant and cannot be assigned"),
        ("", rule("cell.volume", "1", "Equation"), "is built in and cannot be assigned"),
        (rule("p", "1", "Equation"), P, "can be assigned only in the cell type 'a'"),
        (X + rule("x", "1, 1, 1", "VectorEquation"), "", "is a scalar, but a vector is needed"),
        ("", rule("cell.center.x", "1", "Equation"), "one component"),
        (function("f", "p"), P, "not defined for the cell type 'Medium'"),
        (function("f", "g") + function("g", "f"), "", "may not call itself: 'f -> g -> f'"),
        ('<Constant symbol="k" value="k + 1"/>', "", "may not depend on itself"),
        (f"<System>{DEFAULT_P}</System>{function('f', 'p')}", "", "local to its System"),
        (function("f", "n", "n") + function("g", "f"), "", "'f' takes 1 argument, not 0"),
        (X, f"{P}<System>{rule('p', '1')}{rule('x', '1')}</System>", "'x' is global but 'p' is per cell"),
        (f"{X}<System>{rule('x', '1')}{rule('x', '2')}</System>", "", "already assigns 'x'"),
        ('<System solver="heun"/>', "", "needs a time-step"),
        (f"{X}<System>{rule('x', 'rand_norm(0, 1)', 'DiffEqn')}</System>", "", "needs the solver 'euler'"),
        ("", '<CellDivision division-plane="oriented"><Condition>1</Condition></CellDivision>', "'orientation'"),
        ("", '<ChangeCellType newCellType="medium"><Condition>1</Condition></ChangeCellType>', "mean 'Medium'?"),
    ],
)
def test_misused_symbols(globals_, cells, cause):
    assert cause in the_error(globals_, cell_type(cells))
