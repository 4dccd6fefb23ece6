"""The technical score of Morpheus.AI, from 0 to 7. It says that a model ran and wrote files, not that it is right."""

from __future__ import annotations

from datetime import UTC, datetime

from pydantic import BaseModel

from morpheus_ray.engine.launch import EngineName
from morpheus_ray.toolkit.attempts import Attempt, find_attempt, list_attempts
from morpheus_ray.toolkit.folder import RunFolder
from morpheus_ray.toolkit.model_xml import literal_stop_time, skim
from morpheus_ray.toolkit.outputs import progress_times
from morpheus_ray.toolkit.results import ToolError, ToolResult
from morpheus_ray.toolkit.simulator import MODEL_FILE, STDERR_LOG, STDOUT_LOG
from morpheus_ray.toolkit.validation import Validation, validate_model
from morpheus_ray.toolkit.versions import read_final_model, sha256

MAX_SCORE = 7
FULL_PROGRESS_LINES = 101
MANY_PNGS = 10
STOP_TIME_TOLERANCE = 1e-6
ERROR_MARKERS = ("[ERROR]", "[FATAL]", "Error:", "error:", "Exception")


class Breakdown(BaseModel):
    xml_error_count: int
    xml_error_penalty: int
    model_graph_present: bool
    model_graph_score: int
    model_graph_matches_xml: bool
    time_lines_count: int
    time_score: int
    time_values_sample: list[float]
    last_time_value: float | None
    stop_time: float | None
    stop_time_match: bool
    stop_time_score: int
    results_generated: bool
    png_count: int
    csv_count: int
    results_score: int
    bonus_many_results: int
    latest_primary_plot: str | None
    latest_primary_plot_time: float | None
    latest_primary_plot_within_last_time: bool | None
    latest_logger_plot: str | None
    latest_logger_plot_time: float | None
    latest_logger_plot_within_last_time: bool | None
    xml_validation: Validation
    attempt_returncode: int
    attempt_timed_out: bool
    current_model_sha256: str
    scored_attempt_xml_sha256: str
    scored_attempt_xml_path: str

    @property
    def total(self) -> int:
        earned = self.model_graph_score + self.time_score + self.stop_time_score + self.results_score
        return min(MAX_SCORE, max(0, earned + self.bonus_many_results - self.xml_error_count))


class TechnicalEvaluation(ToolResult):
    version: int = 1
    run_id: str
    attempt_id: str
    attempt_dir: str
    attempt_count: int
    returncode: int
    timed_out: bool
    engine: EngineName
    engine_version: str
    warnings: list[str]
    total_score: int
    max_possible_score: int = MAX_SCORE
    score_percentage: float
    breakdown: Breakdown
    evaluation_json_path: str = "technical_evaluation.json"
    evaluation_txt_path: str = "technical_evaluation.txt"
    generated_at: datetime


def evaluate(run: RunFolder, attempt_id: str | None) -> TechnicalEvaluation:
    """Score the run's model.xml by an attempt's logs and outputs, and write the two evaluation files."""
    attempt = find_attempt(run, attempt_id)
    if (xml := read_final_model(run)) is None:
        raise ToolError(f"The run has no {MODEL_FILE}, which is the model that is scored. Write it first.")
    breakdown, command = _breakdown(run, attempt, xml), attempt.command
    warnings = {
        f"The attempt ended with code {command.return_code}.": command.return_code != 0,
        "The attempt was stopped at its time limit.": command.timed_out,
        f"The attempt ran another model than the present {MODEL_FILE}.": command.input_xml_sha256 != sha256(xml),
    }
    evaluation = TechnicalEvaluation(
        run_id=run.id,
        attempt_id=attempt.id,
        attempt_dir=attempt.path,
        attempt_count=len(list_attempts(run.root)),
        returncode=command.return_code,
        timed_out=command.timed_out,
        engine=command.engine,
        engine_version=command.engine_version,
        warnings=[warning for warning, applies in warnings.items() if applies],
        total_score=breakdown.total,
        score_percentage=round(100 * breakdown.total / MAX_SCORE, 2),
        breakdown=breakdown,
        generated_at=datetime.now(UTC),
    )
    run.resolve(evaluation.evaluation_json_path).write_text(evaluation.model_dump_json(indent=2), encoding="utf-8")
    run.resolve(evaluation.evaluation_txt_path).write_text(_as_text(evaluation), encoding="utf-8")
    return evaluation


def _time_score(lines: int, reached_stop: bool) -> int:
    return 3 if lines >= FULL_PROGRESS_LINES or (lines >= 2 and reached_stop) else min(lines, 2)


def _error_count(stderr: str) -> int:
    lines = [line for line in stderr.splitlines() if line.strip()]
    return sum(any(marker in line for marker in ERROR_MARKERS) for line in lines) or len(lines)


def _breakdown(run: RunFolder, attempt: Attempt, xml: bytes) -> Breakdown:
    root, outputs = skim(xml), attempt.outputs()
    times, stop_time = progress_times(attempt.log(STDOUT_LOG)), literal_stop_time(root)
    last_time = times[-1] if times else None
    reached_stop = last_time is not None and stop_time is not None and abs(last_time - stop_time) < STOP_TIME_TOLERANCE
    graph_written = any(file.path == f"{attempt.path}/model_graph.dot" for file in outputs.files)
    graph_asked_for = root.find(".//ModelGraph") is not None
    errors, counts = _error_count(attempt.log(STDERR_LOG)), outputs.counts
    frame, logger_plot = (plots[-1] if plots else None for plots in (outputs.primary_plots, outputs.logger_plots))
    return Breakdown(
        xml_error_count=errors,
        xml_error_penalty=-errors,
        model_graph_present=graph_written,
        model_graph_score=int(graph_written and graph_asked_for),
        model_graph_matches_xml=graph_written == graph_asked_for,
        time_lines_count=len(times),
        time_score=_time_score(len(times), reached_stop),
        time_values_sample=times[:5],
        last_time_value=last_time,
        stop_time=stop_time,
        stop_time_match=reached_stop,
        stop_time_score=int(reached_stop),
        results_generated=counts.png + counts.csv > 0,
        png_count=counts.png,
        csv_count=counts.csv,
        results_score=int(counts.png + counts.csv > 0),
        bonus_many_results=int(counts.png >= MANY_PNGS),
        latest_primary_plot=frame.path if frame else None,
        latest_primary_plot_time=frame.time if frame else None,
        latest_primary_plot_within_last_time=frame.is_within(last_time) if frame else None,
        latest_logger_plot=logger_plot.path if logger_plot else None,
        latest_logger_plot_time=logger_plot.time if logger_plot else None,
        latest_logger_plot_within_last_time=logger_plot.is_within(last_time) if logger_plot else None,
        xml_validation=validate_model(xml, MODEL_FILE, run),
        attempt_returncode=attempt.command.return_code,
        attempt_timed_out=attempt.command.timed_out,
        current_model_sha256=sha256(xml),
        scored_attempt_xml_sha256=attempt.command.input_xml_sha256,
        scored_attempt_xml_path=attempt.command.executed_xml_path,
    )


def _as_text(evaluation: TechnicalEvaluation) -> str:
    terms = evaluation.breakdown
    last, stop = ("none" if time is None else f"{time:.12g}" for time in (terms.last_time_value, terms.stop_time))
    rows = [
        ("Model graph", f"{terms.model_graph_score}/1", "written" if terms.model_graph_present else "not written"),
        ("Progress", f"{terms.time_score}/3", f"{terms.time_lines_count} progress lines"),
        ("Stop time", f"{terms.stop_time_score}/1", f"last time {last}, literal StopTime {stop}"),
        ("Results", f"{terms.results_score}/1", f"{terms.png_count} PNG, {terms.csv_count} CSV"),
        ("Many results", f"{terms.bonus_many_results}/1", f"needs {MANY_PNGS} PNG"),
        ("Errors", str(terms.xml_error_penalty), f"{terms.xml_error_count} lines on stderr count"),
    ]
    lines = [
        f"Technical score: {evaluation.total_score}/{MAX_SCORE} ({evaluation.score_percentage}%)",
        f"Run: {evaluation.run_id}",
        f"Attempt: {evaluation.attempt_id}, by the engine {evaluation.engine} {evaluation.engine_version}",
        "",
        *(f"{name:<13}{points:>4}  {reason}" for name, points, reason in rows),
        *(f"Warning: {warning}" for warning in evaluation.warnings),
    ]
    return "\n".join(lines) + "\n"
