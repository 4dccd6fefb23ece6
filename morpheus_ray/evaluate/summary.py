"""What an evaluation shows when it is over. The verdict comes last, where a CI log ends."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from morpheus_ray.evaluate.configuring import shown
from morpheus_ray.evaluate.display import CAUSE_CHARS, Display, table_of
from morpheus_ray.evaluate.gate import Outcome
from morpheus_ray.evaluate.run_folder import RunFolder
from morpheus_ray.evaluate.running import Result
from morpheus_ray.evaluate.runs import ExitCode, Run, Usage
from morpheus_ray.texts import dollars

FINDINGS_SHOWN, CAUSES_SHOWN = 10, 3
STYLES = {ExitCode.PASSED: "bold green", ExitCode.FAILED: "bold red"}


def show_result(result: Result, display: Display, address: str | None = None) -> None:
    run, outcome = result.run, result.outcome
    if run is None or outcome is None:
        _show_usage(result.usage, display)
        display.say(f"Stopped: {result.stopped_by}", "bold yellow")
        display.say(RunFolder(result.folder).how_to_resume(address))
        return
    _show_scores(outcome, display)
    for finding in outcome.findings[:FINDINGS_SHOWN]:
        style = "red" if finding.severity == "critical" else "yellow"
        display.say(f"{finding.severity} {finding.dimension}: {finding.description[:CAUSE_CHARS]}", style)
    if (more := len(outcome.findings) - FINDINGS_SHOWN) > 0:
        display.say(f"The report has {more} more findings.")
    _show_faults(run, display)
    if guardrail := result.guardrail:
        display.say(f"Guardrail {guardrail.guardrail_id}: {guardrail.passed} of {guardrail.total_tests} cases passed.")
    _show_usage(result.usage, display)
    for label, path in result.files.items():
        display.say(f"{label}: {shown(path)}")
    for note in outcome.notes:
        display.say(note)
    overall = "" if outcome.overall_score is None else f"Overall score {outcome.overall_score:.2f}. "
    display.say(f"{overall}{len(run.conversations)} conversations in {run.duration_s:.0f} s.")
    display.say(outcome.headline, STYLES.get(outcome.exit_code, "bold yellow"))


def _show_scores(outcome: Outcome, display: Display) -> None:
    compared = any(each.baseline is not None for each in outcome.dimensions)
    rows = []
    for each in outcome.dimensions:
        comparison = (_number(each.baseline), each.change_text) * compared
        rows.append((each.id, each.name, _number(each.score), each.samples, *comparison, each.status))
    headings = ("Id", "Dimension", "Score", "n", *("Before", "Change") * compared, "Status")
    display.show(table_of(headings, rows, unbroken=[each for each in headings if each != "Dimension"]))


def _show_faults(run: Run, display: Display) -> None:
    faults = Counter(
        (each.transcript.fault or "", each.transcript.error or "")
        for each in run.conversations
        if each.transcript.fault
    )
    verdicts = (verdict for each in run.conversations for verdict in each.verdicts)
    faults.update(("judge", verdict.reasoning) for verdict in verdicts if verdict.method == "error")
    for (party, cause), count in faults.most_common(CAUSES_SHOWN):
        display.say(f"Not scored, by a fault of the {party} ({count}x): {cause[:CAUSE_CHARS]}", "yellow")


def _show_usage(usage: Sequence[Usage], display: Display) -> None:
    rows: list[Sequence[object]] = [
        (each.role, each.model, each.calls, f"{each.tokens.total:,}", _dollars([each.cost_usd])) for each in usage
    ]
    calls, tokens = sum(each.calls for each in usage), sum(each.tokens.total for each in usage)
    rows.append(("total", "", calls, f"{tokens:,}", _dollars([each.cost_usd for each in usage])))
    display.show(table_of(("For", "Model", "Calls", "Tokens", "Cost"), rows))


def _dollars(costs: Sequence[float | None]) -> str:
    return "no price" if None in costs else dollars(sum(filter(None, costs)))


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"
