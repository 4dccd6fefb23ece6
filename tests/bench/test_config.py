import json
import re
from pathlib import Path

import pytest
from pydantic.alias_generators import to_camel
from typer.main import get_command

from morpheus_ray.bench.config import Config
from morpheus_ray.bench.configuring import configure, flag, reconfigure
from morpheus_ray.bench.contenders import contenders, judge_of, written_prices
from morpheus_ray.bench.errors import BenchmarkError
from morpheus_ray.cli.app import app
from tests.bench.support import CHECKS, REPOSITORY

WITH_CYCLES = {
    "papersDir": "benchmark_papers",
    "resultsDir": "benchmark_runs",
    "benchmarkFocusDir": "benchmark_focus",
    "model": "gpt-5.4",
    "reasoningEffort": "xhigh",
    "maxTurnsPerPaper": 5,
    "pageRenderDpi": 150,
    "representativeOutputFrames": 5,
    "codexQuotaFallbackEnabled": True,
    "codexQuotaFallbackWaitMinutes": 300,
    "codexQuotaMaxRetries": 3,
    "codexQuotaRetryBufferSeconds": 61,
    "mcpCommand": ["python", "server.py"],
    "skillPaths": [".agents/skills/morpheus/SKILL.md"],
    "maxConcurrentJobs": 1,
    "codexWindowsSandboxMode": "unelevated",
    "mcpToolTimeoutMs": 3600000,
    "bridgeToolTimeoutMs": 3600000,
    "morpheusRunTimeoutMs": 3600000,
    "codexTurnTimeoutMs": 5400000,
    "benchmarkModes": ["morpheus_mcp"],
    "benchmarkRepetitions": 1,
    "morpheusXmlSchemaPath": "src/benchmark/MorpheusML.xsd",
}
WITH_A_TIME_LIMIT = {
    "model": "gpt-6.1-sol",
    "reasoningEffort": "max",
    "totalTimeLimitMs": 14400000,
    "finalizationReserveMs": 600000,
    "codexQuotaJobCostPercent": 2,
    "codexApprovalPolicy": "never",
    "codexAllowedEnvVars": [],
    "morpheusNumThreads": 1,
    "biologicalScoringCriteriaPath": "biological_scoring_criteria.json",
    "biologicalScoringModel": "gpt-6-luna",
    "biologicalScoringReasoningEffort": "high",
    "biologicalScoringMaxConcurrentJobs": 1,
    "biologicalScoringTurnTimeoutMs": 5400000,
}
FLAGS = {name for parameter in get_command(app).commands["run"].params for name in parameter.opts}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(settings, said=None, /, **flags):
    Path("benchmark.config.json").write_text(settings if isinstance(settings, str) else json.dumps(settings, indent=1))
    return configure(flags, None, (said if said is not None else []).append)


def idle(said):
    return {line.split()[0] for line in said if "has no effect" in line}


def test_the_original_file_with_cycles_selects_codex_and_names_what_is_idle(tmp_path):
    config = read(WITH_CYCLES, said := [])
    (codex,) = contenders(config)
    assert (codex.label, codex.settings.reasoning_effort, config.protocol) == ("codex:gpt-5.4", "xhigh", "cycles")
    assert config.papers_dir == tmp_path / "benchmark_papers"
    assert idle(said) == {
        "mcpCommand",
        "bridgeToolTimeoutMs",
        "skillPaths",
        "morpheusXmlSchemaPath",
        "benchmarkFocusDir",
    }


def test_the_original_file_with_a_time_limit_selects_that_protocol():
    assert read(WITH_A_TIME_LIMIT, said := []).protocol == "time_limit"
    assert idle(said) == {
        "codexQuotaJobCostPercent",
        *(f"biologicalScoring{key}" for key in ("CriteriaPath", "Model", "MaxConcurrentJobs")),
    }


def test_flags_replace_the_files_papers_and_agent_and_do_not_add_to_them():
    config = read(WITH_CYCLES, papers=[Path("a.pdf")], agent=["oracle"], max_turns_per_paper=7)
    assert (config.papers_dir, config.max_turns_per_paper) == (None, 7)
    assert [contender.label for contender in contenders(config)] == ["oracle"]
    assert contenders(read({"model": "gpt-5.5"}, agent=["codex"]))[0].label == "codex:gpt-5.5"


def test_a_script_is_stored_by_its_full_path_from_where_it_was_named(tmp_path):
    (beside := tmp_path / "other").mkdir()
    for folder in (tmp_path, beside):
        (folder / "agent.py").touch()
    (beside / "run.json").write_text('{"agentCommand": "python agent.py"}')
    assert configure({}, beside / "run.json", print).agent_command == f"python {beside / 'agent.py'}"
    stored = configure({"agent_command": "python agent.py"}, None, print)
    assert stored.agent_command == f"python {tmp_path / 'agent.py'}"
    assert reconfigure(stored, {"agent_command": "python agent.py"}, print).agent_command == stored.agent_command


def test_the_wait_for_a_stalled_reply_can_be_shortened_for_both_kinds_of_model():
    ours, codex = contenders(read({}, model=["openai:a", "b"], request_timeout_ms=2500))
    assert (ours.settings.request_timeout_s, codex.settings.stall_timeout_s) == (2.5, 2.5)


def test_a_null_focus_folder_turns_focus_texts_off():
    assert read({"benchmarkFocusDir": None}).focus == ""


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff{\r\n\t"benchmarkModes": ["Python_Web"],\r\n\r\n\t"maxTurnsPerPaper": 2\r\n}\r\n',
        '{"benchmarkModes": "python-web", "maxTurnsPerPaper": 2,}',
    ],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(text):
    assert read(text) == read({"benchmarkModes": ["python_web"], "maxTurnsPerPaper": 2})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "x", "maxTurnPerPaper": 5}, r"json:3: .*no key 'maxTurnPerPaper'; did you mean 'maxTurnsPerPaper'"),
        ({"benchmarkModes": ["morpheus_cli", "morpheus_skil"]}, r"json:4: .*did you mean 'morpheus_skill'"),
        ({"maxConcurrentJobs": 0}, r"json:2: .*maxConcurrentJobs"),
        ({"codexApprovalPolicy": "on-request"}, r"json:2: .*never"),
        ({"model": "openai:x", "baseUrl": "https://example.org"}, r"json:3: .*baseUrl counts only in a file that you"),
    ],
)
def test_a_mistake_in_the_file_names_its_line(settings, message):
    with pytest.raises(BenchmarkError, match=message):
        read(settings)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (
            ["--benchmark-mode", "morpheus_cly"],
            "--benchmark-mode: cannot be 'morpheus_cly'; did you mean 'morpheus_cli'?",
        ),
        (["--reasoning-effort", "hihg"], "did you mean 'high'?"),
        (["--total-time-limit-ms", "60000"], "--finalization-reserve-ms"),
        (["--model", "openai:unheard-of", "--max-cost", "1"], "--price"),
        (["--model", "openai:a", "--model", "openai:b", "--price", "1/2"], "MODEL=PRICE"),
        (["--agent-command", "true", "--max-cost", "1"], "whose cost the host does not see"),
        (["--agent", "codex", "--model", "openai:x"], "bare name"),
        (["--recover-run", "."], "not the folder of a run"),
        (["--combine-runs", "."], "two or more"),
        (["--combined-run-dir", "x"], "needs --combine-runs"),
        (["--repetitions", "10000", "--all-benchmark-modes"], "400,000 jobs"),
    ],
)
def test_a_mistake_in_a_flag_is_named_before_anything_starts(lab, flags, message):
    ended = lab.run(*flags)
    assert (ended.exit_code, message in ended.stderr, list(lab.folder.iterdir())) == (2, True, []), ended.stderr


def test_a_mistyped_check_stops_the_run_before_any_model_is_asked(lab):
    ended = lab.run(lab.paper(checks=CHECKS.replace("above", "abve", 1)), "--model", "openai:unreached")
    assert ended.exit_code == 2
    assert re.search(r"decay\.yaml:8: .*did you mean 'above'", ended.stderr)


@pytest.mark.parametrize(
    ("flags", "without_effect"),
    [
        (
            {"max_turns_per_paper": 2, "prices": ["1/1"], "blocked_hosts": ["a.test"]},
            "--max-turns --price --block-host",
        ),
        ({"model": ["a"], "benchmark_modes": ["morpheus_cli_docs"], "blocked_hosts": ["a.test"]}, "--block-host"),
        ({"biological_scoring_model": "openai:a", "reasoning_effort": "low", "prices": ["1/1"]}, "--reasoning-effort"),
        ({"focus": "Fig. 1", "benchmark_focus_dir": "."}, "--benchmark-focus-dir"),
    ],
)
def test_a_flag_that_nothing_in_the_run_uses_says_so(flags, without_effect):
    configure(flags, None, (said := []).append)
    assert idle(said) == set(without_effect.split())


def test_a_file_that_a_program_wrote_is_read_as_it_was_meant():
    config = read({"focus": (focus := "\U0001d70f and \\ud835\\udf0f"), "benchmarkRepetitions": 2.0, "maxPapers": "3"})
    assert (config.focus, config.benchmark_repetitions, config.max_papers) == (focus, 2, 3)
    for key in ("maxPapers", "maxCost", "codexTurnTimeoutMs"):
        with pytest.raises(BenchmarkError, match=key):
            read({key: True})


def test_a_dry_run_lists_the_jobs_in_order_and_writes_nothing(lab):
    models = ["--model", "openai:a", "--model", "gpt-5.4", "--bridge-tool-timeout-ms", 5]
    lines = lab.run("--dry-run", "--max-papers", 2, "--repetitions", 2, *models).stdout.splitlines()
    assert "--bridge-tool-timeout-ms has no effect" in lines[0]
    jobs = [line.split() for line in lines if "morpheus_mcp" in line]
    assert [(paper[:2], contender, number) for paper, _, contender, number, _ in jobs] == [
        (paper, contender, number)
        for number in "12"
        for paper in ("01", "02")
        for contender in ("openai:a", "codex:gpt-5.4")
    ]
    assert list(lab.folder.iterdir()) == []


def test_every_flag_of_the_original_exists(shared):
    (readme,) = (shared / "seeds").glob("000_*.txt")
    assert set(re.findall(r"--[a-z][a-z-]+", readme.read_text())) - FLAGS == {"--help", "--out-dir", "--formats"}


def test_the_manual_names_every_flag_and_key():
    manual = (REPOSITORY / "docs/options.md").read_text(encoding="utf-8")
    assert [name for name in FLAGS if name.startswith("--") and not re.search(f"`{name}[ `]", manual)] == []
    assert [name for name in Config.model_fields if f"`{to_camel(name)}`" not in manual] == []
    assert {flag(name) for name in ("prices", "max_turns_per_paper", "max_cost", "agent_paths")} <= FLAGS


def test_the_judge_has_the_time_limit_of_requests_unless_it_has_its_own():
    given = {"biological_scoring_model": "openai:scripted", "request_timeout_ms": 4000}
    assert judge_of(Config(**given)).request_timeout_s == 4
    assert judge_of(Config(**given, biological_scoring_turn_timeout_ms=9000)).request_timeout_s == 9


def test_a_price_in_a_recovery_leaves_those_of_other_models():
    stored = Config(model=("ollama:a", "ollama:b"), prices=("ollama:a=1/2", "ollama:b=3/4"))
    recovered = reconfigure(stored, {"prices": ["ollama:b=5/6"]}, print)
    assert written_prices(recovered) == {"ollama:a": "1/2", "ollama:b": "5/6"}
