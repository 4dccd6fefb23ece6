import hashlib
import json

import pytest

from morpheus_ray.toolkit.attempts import list_attempts
from morpheus_ray.toolkit.results import ToolError
from morpheus_ray.toolkit.running import SimulationSettings
from morpheus_ray.toolkit.simulator import LOG_LIMIT_BYTES
from tests.toolkit.workbench import MODEL, Workbench, frames, progress


def reading(file):
    return MODEL.replace("</Lattice>", f'<Domain><Image path="{file}"/></Domain></Lattice>')


def test_every_write_is_a_version(bench):
    first, second = bench.write_model_xml(MODEL), bench.write_model_xml(MODEL, file_name="trials/b.xml")
    assert (first.xml_path, first.version_path) == ("model.xml", "xml_versions/model_v001.xml")
    assert (second.xml_path, second.version_path) == ("trials/b.xml", "xml_versions/model_v002.xml")
    assert (first.validation.valid, first.validation.graph_generation_ready) == (True, True)
    assert (first.validation.errors, first.validation.warnings) == ([], [])


@pytest.mark.parametrize(
    "text", [f"```xml\n{MODEL}```\n", f"\ufeff\n {MODEL}", MODEL.replace("UTF-8", "UTF-16"), f"```\r\n{MODEL}\r\n```"]
)
def test_a_model_is_saved_clean(bench, text):
    bench.write_model_xml(text)
    assert (bench.folder / "model.xml").read_bytes() == MODEL.encode()


def test_half_a_model_does_not_replace_a_whole_one(bench):
    bench.write_model_xml(MODEL)
    with pytest.raises(ToolError, match="whole model"):
        bench.write_model_xml(MODEL[:300])
    assert (bench.folder / "model.xml").read_text() == MODEL


@pytest.mark.parametrize(
    ("old", "new", "kind", "message"),
    [
        ("</Space>", "", "xml_parse_errors", "model.xml:20: error: "),
        ('version="4"', 'version="3"', "required_section_errors", 'version="4"'),
        ("<Description><Title>Decay</Title></Description>", "", "required_section_errors", "Description section"),
        ('value="space.x"', 'value="speed"', "schema_errors", "model.xml:13: error: "),
    ],
)
def test_an_invalid_model_is_saved_with_its_problem(bench, old, new, kind, message):
    result = bench.write_model_xml(MODEL.replace(old, new))
    assert (result.ok, result.validation.valid) == (True, False)
    assert message in getattr(result.validation, kind)[0]
    assert message in result.validation.errors[0]
    assert (bench.folder / "model.xml").read_text() == MODEL.replace(old, new)


def test_missing_outputs_only_warn(bench):
    validation = bench.write_model_xml(MODEL.partition("<Analysis>")[0] + "<Analysis/></MorpheusModel>").validation
    assert (validation.valid, validation.graph_generation_ready, validation.checks.has_logger) == (True, False, False)
    assert sum("Analysis lacks" in warning for warning in validation.warnings) == 3


def test_the_host_captures_only_a_changed_model(bench):
    assert not bench.capture_model_xml_version().model_present
    bench.write_model_xml(MODEL)
    assert not bench.capture_model_xml_version().snapshot_created
    (bench.folder / "model.xml").write_text("changed")
    captured = bench.capture_model_xml_version()
    assert (captured.snapshot_created, captured.xml_version_count) == (True, 2)
    assert (bench.folder / captured.version_path).read_text() == "changed"


def test_an_attempt_records_what_ran(bench):
    result = bench.attempt({"stdout.log": progress(0, 5, 10), "logger.csv": b"", **frames(12), **frames(2, "logger_u")})
    assert (result.ok, result.attempt_dir) == (True, "attempts/attempt_001")
    assert tuple(dict(result.time_progress).values()) == (3, 0, 10)
    counts = {"png": 14, "csv": 1, "xml": 1, "dot": 0, "log": 2, "primary_plot_count": 12, "logger_plot_count": 2}
    assert dict(result.output_counts) == counts
    assert result.key_outputs.latest_primary_plot == "attempts/attempt_001/plot_11.png"
    assert (bench.folder / result.executed_xml_path).read_text() == MODEL
    command = json.loads((bench.folder / result.command_manifest_path).read_text())
    assert command["inputXmlSha256"] == hashlib.sha256(MODEL.encode()).hexdigest()
    assert (command["returnCode"], command["durationMs"], command["engineVersion"]) == (0, 1250, "1.0")
    assert bench.summarize_morpheus_run("run_1").key_outputs == result.key_outputs


def test_attempts_are_numbered_past_the_highest_and_never_reused(bench):
    bench.attempt(attempt_id="attempt_999")
    assert bench.attempt().attempt_id == "attempt_1000"
    assert bench.summarize_morpheus_run().attempt_id == "attempt_1000"
    for attempt_id, cause in [("attempt_999", "is taken"), ("../x", "three digits")]:
        with pytest.raises(ToolError, match=cause):
            bench.attempt(attempt_id=attempt_id)


def test_an_agent_can_only_lower_the_limits(tmp_path):
    bench = Workbench(tmp_path, simulation=SimulationSettings("morpheus", seed=7, threads=2, time_limit_s=60))
    bench.attempt(threads=64, timeout_ms=10**9)
    bench.attempt(threads=1, timeout_ms=500)
    bench.rerun_final_model()
    bench.attempt(model=MODEL.replace("</Time>", '<RandomSeed value="1"/></Time>'))
    asked = [(request.threads, request.time_limit_s, request.seed) for request in bench.requests]
    assert asked == [(2, 60, 7), (1, 0.5, 7), (1, 60, 7), (2, 60, None)]
    assert [attempt.command.started_by for attempt in list_attempts(tmp_path)] == ["agent", "agent", "host", "agent"]


def test_a_long_log_keeps_both_ends(bench):
    result = bench.attempt({"stderr.log": b"first\n" + b"x" * LOG_LIMIT_BYTES + b"\nlast"}, return_code=1)
    assert (result.ok, result.stderr_truncated, result.stdout_truncated) == (False, True, False)
    assert (bench.folder / result.stderr_path).stat().st_size <= LOG_LIMIT_BYTES
    assert "first" in result.message
    assert (len(result.stderr_tail), result.stderr_tail[-4:]) == (600, "last")


def test_side_files_travel_and_are_not_outputs(bench):
    (bench.folder / "supplements").mkdir()
    (bench.folder / "supplements/cells.csv").write_bytes(b"1,2")
    result = bench.attempt(model=reading(".\\supplements\\cells.csv"))
    assert bench.requests[0].side_files == {"supplements/cells.csv": b"1,2"}
    assert (bench.folder / result.attempt_dir / "supplements/cells.csv").read_bytes() == b"1,2"
    assert result.output_counts.csv == 0


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (reading("../secret.tif"), "model.xml:8: error: Image/@path must be a relative path"),
        (reading("C:\\secret.tif"), "must be a relative path"),
        (reading("link.tif"), "outside the run folder"),
        (MODEL.replace("<TextOutput/>", '<TextOutput file-name="../../x"/>'), "file-name must be a relative path"),
        (MODEL.replace("<Analysis>", "<Analysis><External/>"), "shell commands"),
        (MODEL.replace("<Analysis>", "<Analysis><External/><unclosed>"), "shell commands"),
    ],
)
def test_a_model_cannot_reach_out_of_the_run(bench, tmp_path, model, cause):
    (tmp_path / "secret.tif").write_bytes(b"secret")
    (bench.folder / "link.tif").symlink_to(tmp_path / "secret.tif")
    result = bench.attempt(model=model)
    assert (result.ok, bench.requests, bench.evaluate_technical_run().total_score) == (False, [], 0)
    assert cause in result.stderr_tail


def test_validation_names_a_path_that_will_be_refused(bench):
    assert "model.xml:8: error: Image/@path" in bench.write_model_xml(reading("/data/a.tif")).validation.errors[0]
