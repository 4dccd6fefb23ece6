"""Small models, and a plain evaluator of terms."""

import math
import operator
from xml.sax.saxutils import escape

import pytest

from morpheus_ray.morpheusml import ModelError, Number, Read, parse_model

MEDIUM = '<CellType class="medium" name="medium"/>'


def xml(globals_="", cell_types="", rest="", version=4, lattice="square"):
    """Global starts on line 5 and holds its first line of content there."""
    return f"""<MorpheusModel version="{version}">
<Space><SpaceSymbol symbol="space"/><Lattice class="{lattice}"><Size symbol="size" value="20, 20, 0"/></Lattice>
<MembraneLattice><Resolution value="20"/></MembraneLattice></Space>
<Time><StopTime symbol="stop" value="10"/><TimeSymbol symbol="time"/></Time>
<Global>{globals_}</Global>
{f"<CellTypes>{cell_types}</CellTypes>" if cell_types else ""}{rest}
</MorpheusModel>"""


def cell_type(content="", name="a"):
    return f'<CellType class="biological" name="{name}">{content}</CellType>'


def function(symbol, body, *parameters, tag="Function"):
    declared = "".join(f'<Parameter symbol="{name}"/>' for name in parameters)
    return f'<{tag} symbol="{symbol}">{declared}<Expression>{escape(body)}</Expression></{tag}>'


def rule(target, body, tag="Rule"):
    return f'<{tag} symbol-ref="{target}"><Expression>{escape(body)}</Expression></{tag}>'


def load(*parts, **named):
    return parse_model(xml(*parts, **named))


def errors(text, **options):
    with pytest.raises(ModelError) as raised:
        parse_model(text, **options)
    return [str(problem) for problem in raised.value.problems if problem.severity == "error"]


def the_error(*parts, **named):
    (only,) = errors(xml(*parts, **named))
    return only


def element(model, tag):
    return next(each for each in model.root.walk() if each.tag == tag)


def names(symbols):
    return sorted(symbol.name for symbol in symbols)


def _floor(x):
    return math.floor(x + 1e-12)


_OPERATIONS = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "^": math.pow},
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne},
    "neg": operator.neg,
    "not": lambda x: x <= 0,
    "and": lambda a, b: bool(a and b),
    "or": lambda a, b: bool(a or b),
    "xor": lambda a, b: bool(a) != bool(b),
    "if": lambda condition, a, b: a if condition else b,
    "min": lambda *values: min(values),
    "max": lambda *values: max(values),
    "sum": lambda *values: sum(values),
    "avg": lambda *values: sum(values) / len(values),
    "abs": abs,
    "ln": math.log,
    "sign": lambda x: (x > 0) - (x < 0),
    "floor": _floor,
    "rint": lambda x: math.floor(x + 0.5),
    "mod": math.fmod,
    "rem": lambda a, b: a - _floor(a / b) * b,
    "factorial": lambda x: math.factorial(int(x)),
}


def evaluate(term, arguments=None):
    """The value at the start, for symbols that do not vary in space."""
    if isinstance(term, Number):
        return term.value
    values = [evaluate(argument, arguments) for argument in term.arguments]
    if not isinstance(term, Read):
        return float((_OPERATIONS.get(term.function) or getattr(math, term.function))(*values))
    if term.symbol in (arguments or {}):
        return arguments[term.symbol]
    source = term.symbol.element
    body = source.expression("value" if source.has("value") else "Expression")
    parts = [evaluate(part, dict(zip(term.symbol.parameters, values, strict=True))) for part in body.terms]
    return math.hypot(*parts) if term.component == "abs" else parts["xyz".index(term.component or "x")]
