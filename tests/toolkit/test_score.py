import json

import pytest

from morpheus_ray.toolkit.results import ToolError
from tests.toolkit.workbench import MODEL, frames, png, progress

PERFECT = {"stdout.log": progress(0, 10), "model_graph.dot": b"digraph {}", **frames(10)}


def test_a_full_run_scores_seven_and_is_written_down(bench):
    bench.attempt(PERFECT)
    evaluation = bench.evaluate_technical_run()
    stored = json.loads((bench.folder / "technical_evaluation.json").read_text())
    assert stored == evaluation.model_dump(mode="json")
    assert (stored["total_score"], stored["max_possible_score"], stored["score_percentage"]) == (7, 7, 100)
    assert (stored["run_id"], stored["attempt_count"], stored["warnings"]) == ("run_1", 1, [])
    assert stored["breakdown"]["xml_validation"]["has_model_graph"] is True
    assert stored["breakdown"]["latest_primary_plot"] == "attempts/attempt_001/plot_9.png"
    assert (bench.folder / "technical_evaluation.txt").read_text().startswith("Technical score: 7/7")


@pytest.mark.parametrize(
    ("stdout", "time_score", "stop_score"),
    [
        (b"model is up\nWall Time = 10\nStopTime: 10\nTime: none\n", 0, 0),
        (progress(10), 1, 1),
        (progress(0, 5), 2, 0),
        (progress(*[1] * 100), 2, 0),
        (progress(*[1] * 101), 3, 0),
        (progress(0, 10.0000005), 3, 1),
        (progress(0, 10.00001), 2, 0),
        (b"  TIME:<0>\r\ntime: 1e+01 sec\r\n", 3, 1),
    ],
)
def test_progress_and_stop_time(bench, stdout, time_score, stop_score):
    bench.attempt({"stdout.log": stdout})
    evaluation = bench.evaluate_technical_run()
    assert (evaluation.breakdown.time_score, evaluation.breakdown.stop_time_score) == (time_score, stop_score)
    assert evaluation.total_score == time_score + stop_score


@pytest.mark.parametrize("stop", ["2*5", "1_0", "nan"])
def test_only_a_literal_stop_time_counts(bench, stop):
    bench.attempt(PERFECT, MODEL.replace('StopTime value="10"', f'StopTime value="{stop}"'))
    evaluation = bench.evaluate_technical_run()
    assert (evaluation.breakdown.stop_time, evaluation.total_score) == (None, 5)


@pytest.mark.parametrize(
    ("stderr", "total"),
    [(b"\n \n", 7), (b"one\n\ntwo\n", 5), (b"one\nmodel.xml:3: error: bad\nthree\n", 6), (b"[FATAL]\n" * 9, 0)],
)
def test_errors(bench, stderr, total):
    bench.attempt(PERFECT | {"stderr.log": stderr})
    assert bench.evaluate_technical_run().total_score == total


@pytest.mark.parametrize(
    ("files", "total"), [({}, 0), ({"deep/a.csv": b""}, 1), (frames(9), 1), (frames(9) | {"deep/x.png": png()}, 2)]
)
def test_results(bench, files, total):
    bench.attempt(files)
    bench.sample_output_images(create_contact_sheet=True)
    assert bench.evaluate_technical_run().total_score == total


def test_the_graph_must_be_both_asked_for_and_written(bench):
    bench.attempt(PERFECT, MODEL.replace("<ModelGraph", "<!-- <ModelGraph").replace('"false"/>', '"false"/> -->'))
    unasked = bench.evaluate_technical_run().breakdown
    bench.attempt()
    unwritten = bench.evaluate_technical_run().breakdown
    assert (unasked.model_graph_score, unasked.model_graph_matches_xml) == (0, False)
    assert (unwritten.model_graph_score, unwritten.model_graph_matches_xml) == (0, False)


def test_a_timeout_and_a_changed_model_only_warn(bench):
    bench.attempt(PERFECT, return_code=124)
    bench.write_model_xml(MODEL.replace("Decay", "Other"))
    evaluation = bench.evaluate_technical_run()
    assert (evaluation.total_score, len(evaluation.warnings)) == (7, 3)
    assert evaluation.breakdown.current_model_sha256 != evaluation.breakdown.scored_attempt_xml_sha256


@pytest.mark.parametrize(("name", "within"), [("plot_0.13.png", True), ("plot-2_0.14.png", False)])
def test_plot_times_are_compared_at_the_precision_of_the_name(bench, name, within):
    bench.attempt({"stdout.log": progress(0.126), name: png()})
    assert bench.evaluate_technical_run().breakdown.latest_primary_plot_within_last_time is within


def test_an_earlier_attempt_can_be_scored(bench):
    bench.attempt(PERFECT)
    bench.attempt(model="<MorpheusModel><broken></MorpheusModel>", return_code=1)
    assert bench.evaluate_technical_run().total_score == 0
    bench.write_model_xml(MODEL)
    assert bench.evaluate_technical_run(attempt_id="attempt_001").total_score == 7


def test_there_is_no_score_without_an_attempt_or_a_model(bench):
    with pytest.raises(ToolError, match="Nothing has been simulated"):
        bench.evaluate_technical_run()
    bench.write_model_xml(MODEL, file_name="other.xml")
    bench.run_morpheus_model("other.xml")
    with pytest.raises(ToolError, match=r"no model\.xml"):
        bench.evaluate_technical_run()
