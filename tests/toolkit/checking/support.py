"""A small sound model, with a line of its own for each part that a test fills in."""

from morpheus_ray.toolkit.checking import check_text

GLOBAL, CELL, MEDIUM, CONTACT, POPULATION, ANALYSIS = 6, 9, 10, 12, 17, 19

LOGGER = '<Logger time-step="5"><Input><Symbol symbol-ref="x"/></Input><Output><TextOutput/></Output></Logger>'
PROPERTY = '<Property symbol="p" value="1"/>'
FIELD = '<Field symbol="u" value="1"/>'
FIRST_ORDER = "<Neighborhood><Order>1</Order></Neighborhood>"


def model(globals_="", cell="", medium="", contact="", population="", analysis=LOGGER, edits=None):
    text = f"""<MorpheusModel version="4">
<Space><SpaceSymbol symbol="space"/><Lattice class="square">
<Size symbol="size" value="40, 40, 0"/>{FIRST_ORDER}</Lattice></Space>
<Time><StopTime value="10"/><TimeSymbol symbol="time"/></Time>
<Global><Constant symbol="k" value="3"/><Variable symbol="v" value="2"/><Variable symbol="x" value="0"/>
{globals_}
</Global><CellTypes><CellType class="biological" name="a">
<VolumeConstraint target="50" strength="1"/>
{cell}
</CellType><CellType class="medium" name="m">{medium}
</CellType></CellTypes><CPM><Interaction>
{contact}
</Interaction><ShapeSurface scaling="norm"><Neighborhood><Order>2</Order></Neighborhood></ShapeSurface>
<MonteCarloSampler stepper="edgelist"><MCSDuration value="1"/><MetropolisKinetics temperature="4"/>{FIRST_ORDER}
</MonteCarloSampler></CPM><CellPopulations><Population type="a" size="0">
<InitCircle number-of-cells="3" mode="regular"><Dimensions center="20, 20, 0" radius="9"/></InitCircle>
{population}
</Population></CellPopulations><Analysis>
{analysis}
</Analysis></MorpheusModel>"""
    for old, new in (edits or {}).items():
        assert old in text
        text = text.replace(old, new)
    return text


def assign(tag, target, expression):
    return f'<{tag} symbol-ref="{target}"><Expression>{expression}</Expression></{tag}>'


def system(content, solver="euler"):
    return f'<System solver="{solver}" time-step="0.5">{content}</System>'


def mapper(value):
    return f'<Mapper><Input value="{value}"/><Output symbol-ref="x" mapping="average"/></Mapper>'


def plot(layer):
    return f'<Gnuplotter time-step="5"><Terminal name="png"/><Plot>{layer}</Plot></Gnuplotter>'


def the_finding(text):
    (only,) = check_text(text).findings
    assert only.fix
    assert only.source == text.split("\n")[only.line - 1][:200] or only.source.endswith("...")
    return only
