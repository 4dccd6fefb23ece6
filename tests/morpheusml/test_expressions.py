import math

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from morpheus_ray.morpheusml import FUNCTIONS, Call, Granularity, Number, Read
from morpheus_ray.morpheusml.expressions import walk_terms
from morpheus_ray.morpheusml.functions import SHORTHANDS
from morpheus_ray.morpheusml.syntax import parse_terms
from tests.morpheusml.support import evaluate, function, load, names, the_error

SYMBOLS = """<Variable symbol="a" value="2"/><Variable symbol="λ_1.max" value="3"/><Field symbol="u"/>\
<VariableVector symbol="v" value="3 4 0"/>"""


def bound(text, tag="Function", extra=""):
    model = load(SYMBOLS + extra + function("result", text, tag=tag))
    return model.root.find_all(f"Global/{tag}")[-1].expression("Expression")


def value(text, extra=""):
    return evaluate(bound(text, extra=extra).terms[0])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-a^2", -4),
        ("a^-1*4", 2),
        ("2^3^2", 512),
        ("8/a/a", 2),
        ("1 - a - 3", -4),
        ("!-a", 1),
        ("!a + 1", 1),
        ("1 or 0 and 0", 1),
        ("1 || 1 xor 1", 0),
        ("3 > a > 1", 0),
        ("a == 2 && a != 3", 1),
        ("0 ? 1 : 0 ? 2 : 3", 3),
        ("1 ? 0 ? 4 : 5 : 6", 5),
        ("a < 1 ? 1 : 2 + 3", 5),
        ("λ_1.max * .5e1\n\t+ 1.", 16),
        ("v.abs + v.y", 9),
        ("log(_e) + log10(100) + pow(a, 3)", 11),
        ("piecewise(1, a < 0, 7, a > 0, 9)", 7),
        ("piecewise(1, -1)", 0),
        ("lt(1, a, 3) + lt(1, 3, a)", 1),
        ("quotient(7, a) + times(a, 3, 4) + avg(1, a, 6)", 30),
        ("coth(a)", 1 / math.tanh(2)),
        ("arcsec(a)", math.pi / 3),
        ("true + pi", 1 + math.pi),
    ],
)
def test_values(text, expected):
    assert value(text) == pytest.approx(expected)


operands = st.tuples(st.sampled_from(["", "", "-"]), st.sampled_from(["1.5", "2.0", "3.0", "0.5"])).map("".join)
arithmetic = st.recursive(
    operands,
    lambda inner: st.tuples(inner, st.sampled_from("+-*/^"), inner).map(" ".join) | inner.map("({})".format),
    max_leaves=10,
)


@settings(max_examples=300)
@given(arithmetic)
def test_arithmetic_has_the_precedence_of_python(text):
    try:
        expected = eval(text.replace("^", "**"))
        actual = evaluate(parse_terms(text, None)[0])
    except (ArithmeticError, ValueError):
        assume(False)
    assert actual == pytest.approx(expected, nan_ok=True)


BINARY = [name for name, each in FUNCTIONS.items() if each.arity == 2 and not name.isidentifier()] + ["and", "xor"]
terms = st.recursive(
    st.floats(0, 1e300).map(Number),
    lambda inner: (
        st.builds(Call, st.sampled_from(BINARY), st.tuples(inner, inner))
        | st.builds(Call, st.just("not"), st.tuples(inner))
        | st.builds(Call, st.sampled_from(["if", "max"]), st.tuples(inner, inner, inner))
    ),
    max_leaves=12,
)


def written(term):
    if isinstance(term, Number):
        return repr(term.value)
    parts = [f"({written(argument)})" for argument in term.arguments]
    forms = {"if": "{} ? {} : {}", "not": "!{}", "max": "max({}, {}, {})"}
    return forms.get(term.function, f"{{}} {term.function} {{}}").format(*parts)


@given(terms)
def test_a_written_term_reads_back(term):
    assert bound(written(term)).terms == (term,)


@pytest.mark.parametrize("name", SHORTHANDS)
def test_shorthands_leave_only_listed_functions(name):
    expression = bound(f"{name}({', '.join('a' * (SHORTHANDS[name].arity or 3))})")
    calls = [term for term, _ in walk_terms(expression.terms) if isinstance(term, Call)]
    assert calls
    assert all(FUNCTIONS[call.function].arity in (None, len(call.arguments)) for call in calls)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("1 -2 0", [1, -2, 0]), ("a, v.y, -a", [2, 4, -2]), ("10 * v / v.abs", [6, 8, 0]), ("v + v.x", [6, 7, 3])],
)
def test_vectors_expand_to_three_terms(text, expected):
    assert [evaluate(term) for term in bound(text, "VectorFunction").terms] == expected


def test_functions_take_arguments_and_may_replace_a_builtin():
    extra = function("hill", "x^n / (1 + x^n)", "x", "n") + function("sign", "7", "x") + function("two", "a")
    assert value("hill(a, 2) + sign(-1) + two + two()", extra) == pytest.approx(11.8)


def test_an_expression_knows_what_it_depends_on_through_functions():
    expression = bound("noisy(a)", extra=function("noisy", "x * u * rand_uni(0, time)", "x"))
    assert names(expression.reads) == ["a", "time", "u"]
    assert (expression.granularity, expression.is_random) == (Granularity.SITE, True)
    assert isinstance(expression.terms[0], Read)


def test_a_random_constant_is_drawn_only_once():
    assert not bound("drawn", extra='<Constant symbol="drawn" value="rand_uni(0, 1)"/>').is_random


def test_a_long_sum_is_not_deep():
    assert value(" - ".join(["a"] * 2000)) == 2 - 2 * 1999


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("a +", "expected a number, a name or '(' at the end"),
        ("(a", "expected ')'"),
        ("2a", "expected an operator at 'a'"),
        ("a = 1", "compare with =="),
        ("a ** 2", "power with ^"),
        ("0,5", "commas split"),
        ("v + 1", "'v' is a vector"),
        ("a.x", "no symbol 'a.x'"),
        ("λ_1.mx", "did you mean 'λ_1.max'?"),
        ("t", "TimeSymbol/@symbol, which now is 'time'"),
        ("sqr(a)", "did you mean 'sqrt'?"),
        ("a(1 + a)", "to multiply, write *"),
        ("atan2(a)", "takes 2 arguments, not 1"),
        ("min()", "at least 1 argument"),
        ("1e999", "too large"),
        ("lt(0, rand_uni(0, 1), 1)", "middle of a chained comparison"),
        pytest.param("(" * 5000 + "a" + ")" * 5000, "nested more than", id="parentheses"),
        pytest.param("-" * 5000 + "a", "nested more than", id="signs"),
        pytest.param("sin(" * 5000 + "a" + ")" * 5000, "nested more than", id="calls"),
        pytest.param("a*" * 20000 + "a", "nested more than", id="product"),
        pytest.param("lt(0," * 60 + "a" + ",1)" * 60, "more than 200,000 terms", id="doubling"),
        pytest.param("a+" * 60000 + "a", "longer than", id="length"),
    ],
)
def test_faulty_expressions(text, cause):
    message = the_error(SYMBOLS + function("result", text))
    assert message.startswith("model.xml:5: error: Function/Expression: ")
    assert cause in message


@pytest.mark.parametrize("text", ["a", "1, 2", "v, 0, 0"])
def test_faulty_vectors(text):
    assert "vector" in the_error(SYMBOLS + function("result", text, tag="VectorFunction"))


def test_functions_cannot_multiply_without_bound():
    doubling = "".join(function(f"f{i + 1}", f"f{i} + f{i}") for i in range(20))
    assert "more than 200,000 terms" in the_error(function("f0", "1") + doubling)
