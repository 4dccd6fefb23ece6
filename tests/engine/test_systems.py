"""Solvers, noise, delays and events against closed forms."""

import math

import numpy as np
import pytest

from tests.engine.support import assign, declare, population, refusal, run, system, tag, when

X, Y = declare("Variable", "x", 1), declare("Variable", "y", 0)


def error(solver, step):
    """Of x' = -2 t x^2, which is solved by 1 / (1 + t^2)."""
    return abs(run(X, system(solver, step, x="-2 * t * x^2"), stop=2)["x"] - 1 / 5)


@pytest.mark.parametrize(("solver", "order"), [("euler", 1), ("heun", 2), ("runge-kutta", 4)])
def test_fixed_solvers_have_their_order(solver, order):
    assert math.log2(error(solver, 0.02) / error(solver, 0.01)) == pytest.approx(order, abs=0.15)


@pytest.mark.parametrize("solver", ["dormand-prince", "cash-karp", "bogacki-shampine"])
@pytest.mark.parametrize("tolerance", [1e-4, 1e-8])
def test_adaptive_solvers_keep_to_their_tolerance(solver, tolerance):
    rates = assign("DiffEqn", "x", "y"), assign("DiffEqn", "y", "-x")
    done = run(X, Y, tag("System", *rates, solver=solver, solver_eps=tolerance), stop=10)
    assert [done["x"], done["y"]] == pytest.approx([math.cos(10), -math.sin(10)], abs=30 * tolerance)


def test_time_scaling_speeds_up_the_clock():
    scaled = tag("System", assign("DiffEqn", "x", "-x"), solver="runge-kutta", time_step=0.01, time_scaling=3)
    assert run(X, scaled)["x"] == pytest.approx(math.exp(-3))


def test_a_function_outside_the_system_follows_the_solvers_stages():
    decay = tag("Function", tag("Expression", "-x"), symbol="decay")
    assert run(X, decay, system("runge-kutta", 0.1, x="decay"))["x"] == pytest.approx(math.exp(-1), rel=1e-5)


def test_rules_read_the_old_values_and_can_read_a_rate():
    swap = system("euler", 1, assign("Rule", "x", "y"), assign("Rule", "y", "x"))
    assert [run(X, Y, swap, stop=3)[name] for name in "xy"] == [0, 1]
    assert run(X, Y, system("euler", 0.5, assign("Rule", "y", "x.rate"), x=7))["y"] == 7


@pytest.mark.parametrize("step", [0.04, 0.01])
def test_noise_gives_the_same_spread_at_any_step(step):
    noisy = system("euler", step, u="-u + rand_norm(0, 1)")
    assert run(declare("Field", "u"), noisy, size=(80, 80, 0), stop=4)["u"].std() == pytest.approx(0.5**0.5, rel=0.03)


@pytest.mark.parametrize("in_cells", [False, True])
def test_a_delay_equation_follows_the_method_of_steps(in_cells):
    """x' = -x(t - 1) from a history of 1 gives x(3) = -1/6."""
    stored, delayed = ("Property", "DelayProperty") if in_cells else ("Variable", "DelayVariable")
    parts = [declare(stored, "x", 1), declare(delayed, "d", 1, delay=1)]
    parts.append(system("runge-kutta", 0.02, assign("Rule", "d", "x"), x="-d"))
    done = run(types={"a": parts}, cells=population("a", size=2), stop=3) if in_cells else run(*parts, stop=3)
    assert done["x"] == pytest.approx(-1 / 6, abs=1e-3)
    assert done["d"] == pytest.approx(-1 / 2, abs=1e-3)


@pytest.mark.parametrize("delay", ["t / 2", "lag"])
def test_a_growing_delay_solves_the_pantograph_equation(delay):
    """x' = x(t / 2) is solved by the sum of t^n / (n! 2^(n (n - 1) / 2))."""
    parts = [declare("Variable", "lag"), assign("Equation", "lag", "t / 2")]
    parts += [declare("DelayVariable", "d", 1, delay=delay), system("heun", 0.001, assign("Rule", "d", "x"), x="d")]
    exact = sum(5**n / math.factorial(n) / 2 ** (n * (n - 1) / 2) for n in range(20))
    assert run(X, *parts, stop=5)["x"] == pytest.approx(exact, rel=1e-3)


@pytest.mark.parametrize("last", [0, 0.3, 7, 95])
def test_a_delay_that_jumps_still_finds_the_past(last):
    delayed = declare("DelayVariable", "d", 0, delay=f"if(t < 99, 0.1, {last})")
    done = run(delayed, system("euler", 0.01, assign("Rule", "d", "t^2")), stop=100)
    assert done["d"] == pytest.approx((100 - last) ** 2, rel=1e-2)


def test_each_cell_and_each_type_has_its_own_delay():
    delayed = [declare("DelayProperty", "d", 0, delay="lag"), system("euler", 0.1, assign("Rule", "d", "t"))]
    by_type = {name: [declare("Constant", "lag", lag), *delayed] for name, lag in (("a", 1), ("b", 4))}
    done = run(types=by_type, cells=population("a", size=1) + population("b", size=1), stop=10)
    assert [*done["d", "a"], *done["d", "b"]] == pytest.approx([9, 6])
    done = run(types={"a": [declare("Property", "lag", "cell.id"), *delayed]}, cells=population("a", size=3), stop=10)
    assert done["d"] == pytest.approx(10 - done["cell.id"])


def test_a_varying_delay_must_be_positive_and_needs_a_step():
    delayed = declare("DelayVariable", "d", 1, delay="1 - t")
    assert "NaN" in refusal(X, delayed, system(x="d"), stop=2)
    assert "give a time-step" in refusal(X, delayed, tag("System", assign("DiffEqn", "x", "d")))


def count_firings(condition, **attributes):
    event = when("Event", condition, assign("Rule", "y", "y + 1"), time_step=0.25, **attributes)
    return run(Y, event, stop=8)["y"]


def test_an_event_fires_each_time_its_condition_turns_true():
    assert count_firings("mod(t, 2) >= 1", trigger="on-change") == 4
    assert count_firings("mod(t, 2) >= 1", trigger="when-true") == 16


@pytest.mark.parametrize(("history", "firings"), [("false", 1), ("true", 0)])
def test_history_decides_whether_a_condition_that_starts_true_fires(history, firings):
    event = tag("Event", tag("Condition", "1", history=history), assign("Rule", "y", "y + 1"), time_step=1)
    assert run(Y, event)["y"] == firings


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({}, 1),
        ({"compute_time": "on-execution"}, 4),
        ({"persistent": "false"}, 0),
        ({"trigger": "when-true"}, 1.5),
    ],
)
def test_a_delayed_event(attributes, expected):
    event = when("Event", "t >= 1 and t < 2", assign("Rule", "y", "t"), time_step=0.5, delay=3, **attributes)
    assert run(Y, event, stop=3.5)["y"] == 0
    assert run(Y, event, stop=6)["y"] == expected


def test_an_event_on_a_field_fires_site_by_site():
    reset = when("Event", "u > 2", assign("Rule", "u", "-u"), time_step=1)
    assert run(declare("Field", "u", "s.x"), reset, size=(5, 1, 0))["u"].ravel().tolist() == [0, 1, 2, -3, -4]


def test_a_stop_condition_ends_the_run():
    done = run(X, system("euler", 0.5, x=1), in_time=when("StopCondition", "x > 4.2"), stop=100)
    assert (done.simulation.time, done["x"]) == (3.5, 4.5)


def test_nan_is_reported_with_symbol_time_and_site():
    message = refusal(
        declare("Field", "u", "s.x != 2 or s.y != 1"),
        system("euler", 0.5, u="if(t > 1, ln(u - 0.5), 0)"),
        size=(4, 3, 0),
        stop=5,
    )
    assert "'u' became NaN at time 1.5, at site (2, 1, 0)" in message


def test_an_overflow_names_the_cell_and_blames_the_step():
    parts = [declare("Property", "p", "cell.id == 2"), system("euler", 1, p="-1e100 * p")]
    message = refusal(types={"a": parts}, cells=population("a", size=3), stop=10)
    assert "'p' became infinite at time 3, in cell 2" in message and "time-step" in message


def test_an_adaptive_solver_gives_up_on_a_solution_that_blows_up():
    assert "'x' became NaN" in refusal(X, system("dormand-prince", 1, x="x^2"), stop=2)


def test_initial_values_see_global_constants():
    parts = declare("Constant", "c", 3), X, declare("Field", "u", "c + x + s.x")
    done = run(
        *parts, size=(2, 1, 0), types={"a": [declare("Property", "p", "c * cell.id")]}, cells=population("a", size="c")
    )
    assert np.array_equal(done["u"].ravel(), [4, 5]) and done["p"].tolist() == [3, 6, 9]
