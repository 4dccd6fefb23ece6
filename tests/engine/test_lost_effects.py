"""What runs as in Morpheus but does less than it says is named with its line."""

import math

import pytest

from tests.engine.support import assign, cell, declare, population, report, run, system, tag, when

U, X = declare("Field", "u", 1), declare("Variable", "x", 1)
TWO_CELLS = {"size": (3, 1, 1), "cells": population("a", cell((1, 0, 0))) + population("b", cell((2, 0, 0)))}


def warnings(*in_global, **parts):
    return "\n".join(map(str, run(*in_global, **parts).world.warnings))


def test_the_rates_of_two_systems_on_one_symbol_add_up():
    assert run(X, system(x=1), system(x=10), system(x=100))["x"] == pytest.approx(112)
    apart = run(U, system(u="-u"), types={"a": [system(u=3)], "b": []}, **TWO_CELLS)
    assert apart["u"].ravel() == pytest.approx([math.exp(-1), 3 - 2 * math.exp(-1), math.exp(-1)], rel=0.05)
    assert not apart.world.warnings


def test_a_rule_beside_another_system_on_its_symbol_is_named():
    rule = tag("System", assign("Rule", "x", 2), solver="euler", time_step=1)
    assert "assigns 'x' too" in warnings(X, system(x=1), rule)


def test_systems_on_the_sites_of_different_types_are_no_rivals():
    done = run(U, types={"a": [system(u=1)], "b": [system(u=2)]}, **TWO_CELLS)
    assert done["u"].ravel() == pytest.approx([1, 2, 3])
    assert not done.world.warnings


@pytest.mark.parametrize("part", [system(u=1), assign("Equation", "u", "t"), report("Mapper", "u", "x", "sum")])
def test_a_medium_does_not_visit_its_sites(part):
    assert "no effect on the sites of a medium" in warnings(U, X, types={"medium": [part], "a": []})


def test_the_advice_for_a_medium_works():
    done = run(U, system(u="(cell.type == celltype.medium.id)"), types={"a": [], "b": []}, **TWO_CELLS)
    assert done["u"].ravel() == pytest.approx([2, 1, 1])


@pytest.mark.parametrize("name", ["time_step", "time_scaling"])
def test_a_setting_that_would_change_is_named(name):
    solver = tag("System", assign("DiffEqn", "u", 1), solver="euler", **{"time_step": 1, name: "x"})
    assert "computed once" in warnings(U, X, solver, when("Event", "t > 0", assign("Rule", "x", 2)))
    assert not warnings(U, X, solver)


def test_a_diffusion_rate_that_follows_time_needs_a_step():
    def spot(**step):
        return run(
            declare("Field", "u", "s.x == 20", tag("Diffusion", rate="t / 10"), **step), size=(41, 1, 1), stop=10
        )

    assert "give the Field a time-step" in str(spot().world.warnings[0])
    stepped = spot(time_step=0.01)
    variance = (stepped["u"].ravel() * (stepped["s"][..., 0].ravel() - 20) ** 2).sum()
    assert not stepped.world.warnings and variance == pytest.approx(10, rel=0.01)
