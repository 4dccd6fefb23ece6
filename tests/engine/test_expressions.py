"""Every function has its value, both in NumPy and in emitted code."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from morpheus_ray.engine.expressions.operators import PURE, WITH_FOCUS
from morpheus_ray.morpheusml.functions import FUNCTIONS
from tests.engine.support import assign, declare, refusal, run, tag

INPUTS = declare("Field", "a", "(s.x - 4) / 2"), declare("Field", "b", "if(s.y == 6, 0.3, s.y - 3)")
INFIX = [name for name in FUNCTIONS if not name[0].isalpha()] + ["and", "or", "xor"]
NAMED = {
    name: each.arity or 3
    for name, each in FUNCTIONS.items()
    if name not in [*INFIX, "neg", "not"] and not each.is_random
}


def both_ways(expression, size=(9, 7, 0)):
    """An initial value is computed by NumPy, and an Equation by emitted code."""
    fields = declare("Field", "computed", expression), declare("Field", "emitted")
    done = run(*INPUTS, *fields, assign("Equation", "emitted", expression), size=size)
    return done["computed"].ravel(), done["emitted"].ravel()


def test_every_function_is_implemented():
    assert {*PURE, *WITH_FOCUS} == set(FUNCTIONS)


def test_functions_have_their_values():
    plain = "sin cos tan asin acos atan sinh cosh tanh asinh atanh exp log2 log10 sqrt ceil"
    expected = {f"{name}(h)": getattr(math, name)(0.5) for name in plain.split()} | {
        "acosh(4 * h)": math.acosh(2), "ln(h)": math.log(0.5), "atan2(h, -1)": math.atan2(0.5, -1),
        "abs(-h)": 0.5, "sign(-h)": -1, "sign(0 * h)": 0, "floor(-h)": -1, "floor(0.6 * h / 0.1)": 3,
        "rint(h)": 1, "rint(-h)": 0, "mod(-7 * h, 2)": -1.5, "rem(-7 * h, 2)": 0.5, "factorial(9 * h)": 24,
        "min(h, 3, -2)": -2, "max(-h, -3)": -0.5, "sum(h, 1, 2)": 3.5, "avg(h, 1, 3)": 1.5, "!(-h)": 1,
        "(-h)^3": -0.125, "h^-2": 4, "h^2.5": 0.5**2.5, "3^h": 3**0.5, "(0 * h)^0": 1, "if(h, 2, 0/0)": 2,
        "h and 0": 0, "h or 0": 1, "h xor 2": 0, "(h < 1) + (h <= 0.5) + (h != 1)": 3, "(h > 0) - (h == 0.5)": 0,
    }  # fmt: skip
    parts = [declare("Variable", "h", 0.5)]
    for n, text in enumerate(expected):
        parts += declare("Variable", f"c{n}", text), declare("Variable", f"e{n}"), assign("Equation", f"e{n}", text)
    done = run(*parts)
    for way in "ce":
        assert {text: done[f"{way}{n}"] for n, text in enumerate(expected)} == pytest.approx(expected)


def compound(operands):
    infix = st.builds("({} {} {})".format, operands, st.sampled_from(INFIX), operands)
    named = st.sampled_from(list(NAMED)).flatmap(
        lambda name: st.tuples(*[operands] * NAMED[name]).map(lambda given: f"{name}({', '.join(given)})")
    )
    return infix | named | operands.map("(-{})".format) | operands.map("(!({}))".format)


@settings(max_examples=100)
@given(st.recursive(st.sampled_from(["a", "b", "a", "b", "0", "2", "0.5", "3"]), compound, max_leaves=6))
def test_emitted_code_agrees_with_numpy(expression):
    np.testing.assert_allclose(*both_ways(expression), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(
    ("expression", "distribution"),
    [
        ("rand_uni(-1, 3)", stats.uniform(-1, 4)),
        ("rand_norm(2, 3)", stats.norm(2, 3)),
        ("rand_gamma(0.3, 2)", stats.gamma(0.3, scale=2)),
        ("rand_gamma(4, 0.5)", stats.gamma(4, scale=0.5)),
        ("rand_invgamma(3, 2)", stats.invgamma(3, scale=2)),
        ("rand_norm(0, 1) - rand_norm(0, 1)", stats.norm(0, 2**0.5)),
        ("rand_int(-1, 2) + rand_uni(0, 1)", stats.uniform(-1, 4)),
        ("rand_bool() + rand_uni(0, 1)", stats.uniform(0, 2)),
    ],
)
def test_random_numbers_have_their_distribution(expression, distribution):
    for sample in both_ways(expression, (150, 150, 0)):
        assert stats.kstest(sample, distribution.cdf).pvalue > 1e-4
        assert abs(stats.spearmanr(sample[1:], sample[:-1]).statistic) < 0.03


@pytest.mark.parametrize(("notation", "text"), [("r,φ,θ", "2, pi / 2, pi / 6"), ("φ,θ,r", "pi / 2, pi / 6, 2")])
def test_spherical_notation(notation, text):
    equation = assign("VectorEquation", "w", text, notation=notation)
    done = run(
        declare("VariableVector", "v", text, notation=notation), declare("VariableVector", "w", "0,0,0"), equation
    )
    assert done["v"] == pytest.approx([0, 3**0.5, 1]) and done["w"] == pytest.approx([0, 3**0.5, 1])


def test_a_value_per_site_cannot_be_one_number():
    assert "'a' varies from site to site" in refusal(*INPUTS, declare("Variable", "x", "a"))


@pytest.mark.parametrize("symbol", ["a", "s.x", "celltype.a.size", "late"])
def test_the_lattice_cannot_depend_on_what_lies_on_it(symbol):
    parts = declare("Field", "a", 1), declare("DelayVariable", "late", 1, delay=1)
    assert f"'{symbol.removesuffix('.x')}'" in refusal(
        *parts, types={"a": []}, in_lattice=tag("NodeLength", value=symbol)
    )


def test_functions_that_multiply_past_the_limit_are_refused():
    doubling = [
        tag("Function", tag("Parameter", symbol="z"), tag("Expression", f"f{n}(z) * f{n}(z + 1)"), symbol=f"f{n + 1}")
        for n in range(14)
    ]
    first = tag("Function", tag("Parameter", symbol="z"), tag("Expression", "z"), symbol="f0")
    assert "50,000 terms" in refusal(first, *doubling, declare("Variable", "x", "f14(1)"))
