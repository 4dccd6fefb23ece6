import pytest

from morpheus_ray.morpheusml import parse_model
from tests.morpheusml.support import cell_type, element, evaluate, load, names, rule, the_error

VERSION_1 = """<CellularPottsModel>
<Lattice structure="square" size="30 30 0"/>
<Simulation start="0" stop="50"><MCSDuration value="2"/><Title>Old</Title></Simulation>
<PDE><Layer symbol="u"><Initial><InitPDEExpression><Expression>0.5</Expression></InitPDEExpression></Initial></Layer>\
</PDE>
<CellType class="biological" name="a">
  <VolumeConstraint><Strength value="1"/><Target value="25"/></VolumeConstraint>
  <SurfaceConstraint target="1" strength="1"/>
  <Proliferation division-plane="minor"><Condition>0</Condition></Proliferation>
</CellType>
<MetropolisKinetics temperature="3" stepper="random"><Neighborhood><Order>2</Order></Neighborhood></MetropolisKinetics>
<CellPopulation type="a"><InitCellObjects><Arrangement><Object><Point center="1 1 0"/></Object></Arrangement>
</InitCellObjects></CellPopulation>
<Analysis><Gnuplotter interval="5"><Terminal opacity="0.5"/><Cells symbol-ref="cell.id"/></Gnuplotter></Analysis>
</CellularPottsModel>"""


def value(holder, name):
    return evaluate(holder.expression(name).terms[0])


def test_version_1_arrives_in_the_present_form_with_its_lines():
    model = parse_model(VERSION_1)
    root = model.root
    assert not model.warnings
    assert value(root.child("Time/StopTime"), "value") == 50
    assert value(root.child("Global/Field"), "value") == 0.5
    assert value(root.child("CellTypes/CellType/VolumeConstraint"), "target") == 25
    assert root.child("CellTypes/CellType/SurfaceConstraint").string("mode") == "aspherity"
    assert root.child("CellTypes/CellType/CellDivision").place.line == 8
    assert root.child("CPM/MonteCarloSampler").string("stepper") == "random"
    assert root.child("CPM/MonteCarloSampler/Neighborhood").integer("Order") == 2
    assert root.child("CPM/ShapeSurface/Neighborhood").integer("Order") == 1
    assert root.find("CellPopulations/Population/InitCellObjects/Arrangement/Point")
    assert root.child("Analysis/Gnuplotter/Plot/Cells").number("opacity") == 0.5


def test_version_5_diffusion_moves_to_its_field_and_keeps_its_scope_and_clock():
    system = """<System time-scaling="10"><Constant symbol="D" value="0.2"/>
        <DiffEqn symbol-ref="u"><Reaction>-u</Reaction><Diffusion>D</Diffusion></DiffEqn></System>"""
    model = load('<Field symbol="u" value="1"/>' + system, version=5)
    diffusion = model.root.child("Global/Field/Diffusion")
    assert (value(diffusion, "rate"), diffusion.place.line) == (2, 6)
    assert names(element(model, "DiffEqn").expression("Expression").reads) == ["u"]


def test_only_what_has_space_can_diffuse():
    system = '<System><DiffEqn symbol-ref="x"><Diffusion>1</Diffusion></DiffEqn></System>'
    assert "is no Field" in the_error('<Variable symbol="x" value="1"/>' + system, version=5)


@pytest.mark.parametrize(("version", "trigger"), [(3, "when-true"), (4, "when-true"), (5, "on-change")])
def test_the_default_trigger_of_division_depends_on_the_version(version, trigger):
    division = '<CellDivision division-plane="minor"><Condition>1</Condition></CellDivision>'
    assert element(load("", cell_type(division), version=version), "CellDivision").string("trigger") == trigger


@pytest.mark.parametrize(
    ("written", "solver"),
    [("Runge-Kutta [fixed, O(4)]", "runge-kutta"), ("stochastic", "euler"), ("adaptive23", "bogacki-shampine")],
)
def test_each_solver_has_one_name(written, solver):
    assert element(load(f'<System solver="{written}" time-step="1"/>'), "System").string("solver") == solver


@pytest.mark.parametrize(("lattice", "order"), [("linear", 1), ("square", 4), ("hexagonal", 4), ("cubic", 6)])
def test_the_optimal_neighbourhood_becomes_an_order(lattice, order):
    potts = "<CPM><ShapeSurface><Neighborhood><Order>optimal</Order></Neighborhood></ShapeSurface></CPM>"
    assert load(rest=potts, lattice=lattice).root.child("CPM/ShapeSurface/Neighborhood").integer("Order") == order


def test_other_spellings_and_places():
    globals_ = f"""<VariableVector symbol="v" value="0 0 1" spherical="true"/>
        <Field symbol="u"><Diffusion rate="3" unit="mm²/s"/></Field>
        <DiscreteSystem time-step="1">{rule("u", "k", "Equation")}</DiscreteSystem>"""
    model = load(globals_, rest='<Analysis><DependencyGraph/><Constant symbol="k" value="1"/></Analysis>')
    assert element(model, "VariableVector").string("notation") == "φ,θ,r"
    assert value(element(model, "Diffusion"), "rate") == pytest.approx(3e-6)
    assert model.root.find("Global/Event/Rule") and model.root.find("Global/Constant")
    assert [child.tag for child in model.root.child("Analysis").children] == ["ModelGraph"]
