from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from morpheus_ray.bench.protocol import CycleReport, Rerun, Rubric, reasons_to_continue
from tests.bench.support import CRITERIA, report, rubric

PERFECT = Rerun(model_sha256="0" * 64, attempt_id="attempt_001", technical_score=7)


def reasons(rerun=PERFECT, ran=True, **changes):
    return reasons_to_continue(CycleReport.model_validate(report(**changes)), rerun, ran)


def test_a_perfect_cycle_ends_the_job():
    assert reasons() == []


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"needsAnotherCycle": True}, "asked for another"),
        ({"status": "in_progress"}, "not report the work as completed"),
        ({"morpheusRan": False}, "not run the current"),
        ({"ran": False}, "not run the current"),
        ({"reproduction": None}, "no reproduction assessment"),
        ({"reproduction": rubric(2, 1, 2, 2)}, "7/8. Improve the model, not the score, on: mechanism_mapping."),
        ({"rerun": None}, "no model.xml"),
        ({"rerun": replace(PERFECT, failure="exit code 124")}, "exit code 124"),
        ({"rerun": replace(PERFECT, graph_matches_model=False)}, "ModelGraph"),
        ({"rerun": replace(PERFECT, plots_within_run=False)}, "stamped later"),
        ({"rerun": replace(PERFECT, technical_score=6, lost_points=("few frames",))}, "6/7: few frames."),
    ],
)
def test_each_condition_alone_withholds_completed(change, expected):
    (reason,) = reasons(**change)
    assert expected in reason


@given(st.tuples(*[st.integers(0, 2)] * 4), st.integers())
def test_the_total_is_the_sum_whatever_the_agent_claims(scores, claimed):
    stored = Rubric.model_validate(rubric(*scores) | {"total_score": claimed}).model_dump()
    assert stored["total_score"] == sum(scores)
    assert set(stored) == {*CRITERIA, "total_score", "summary"}


@pytest.mark.parametrize("score", [-1, 3, 1.5])
def test_a_score_outside_the_rubric_is_refused(score):
    with pytest.raises(ValidationError, match="source_coverage"):
        Rubric.model_validate(rubric(score, 2, 2, 2))
