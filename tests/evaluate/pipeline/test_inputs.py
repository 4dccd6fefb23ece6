"""The configuration, the environment and the payload, up to where Ray would start."""

import io
import json
import os
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from morpheus_ray.actors import local_ray
from morpheus_ray.cli.app import app
from morpheus_ray.evaluate import EvaluationError, evaluate
from morpheus_ray.evaluate import payload as payloads
from morpheus_ray.evaluate.options import Options
from morpheus_ray.evaluate.preparing import prepare
from morpheus_ray.evaluate.sections import SONNET, model_settings
from tests.evaluate.pipeline.scripts import PAYLOAD


def prepared(text="{}", said=None, payload=PAYLOAD, **options):
    Path("configMorpheus.yml").write_bytes(text.encode())
    return prepare(Options(**options), ([] if said is None else said).append, payload=payload, agent=str.upper)


@pytest.mark.parametrize(
    ("name", "label"),
    [
        (SONNET, f"bedrock:{SONNET}"),
        ("amazon.nova-pro-v1:0", "bedrock:amazon.nova-pro-v1:0"),
        ("openai.gpt-oss-120b-1:0", "bedrock:openai.gpt-oss-120b-1:0"),
        ("arn:aws:bedrock:eu-west-1:1:inference-profile/x", "bedrock:arn:aws:bedrock:eu-west-1:1:inference-profile/x"),
        ("ollama:qwen3.5:9b", "ollama:qwen3.5:9b"),
    ],
)
def test_a_bare_id_is_bedrocks(name, label):
    assert model_settings(name).label == label


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model:\n  id: [", r"yml:\d: error: this is not YAML"),
        ("model:\n  id: gpt-5.4", "yml:2: error: .*provider:name"),
        ("\nsimulaton:\n  max_turns: 3", "yml:2: error: .*did you mean 'simulation'"),
        ("simulation:\n  max_turns: 0", "yml:2: error: max_turns"),
        ("dimensions:\n  filter: SEC-01,SEC-9", "yml:2: error: .*SEC-9"),
        ("dimensions:\n  exclude:\n  - QLT-01\n  - nothing", "yml:4: error: .*nothing"),
        ("dimensions:\n  exclude: all", "yml:1: error: no dimension is left"),
        ("dimensions:\n  custom_dir: nowhere", "yml:2: error: there is no folder nowhere"),
        ("judges:\n  load: [securty]", "yml:2: error: .*did you mean 'security'"),
        ("judges:\n  models:\n    safety: a.b\n    style: a.b", "yml:4: error: .*style"),
        ("\nresults:\n  dir: '{{NO_SUCH_VARIABLE}}/x'", "yml:3: error: .*NO_SUCH_VARIABLE is not set"),
        ("thresholds:\n  critical: 0.9", "yml:2: error: critical"),
        ("model:\n  id: ollama:own\nlimits:\n  max_cost: 1", "needs the price of ollama:own"),
    ],
)
def test_a_bad_configuration_stops_with_its_line_and_leaves_nothing(text, message):
    Path("configMorpheus.yml").write_text(text)
    with pytest.raises(EvaluationError, match=message):
        evaluate(str.upper, PAYLOAD)
    assert [path.name for path in Path().iterdir()] == ["configMorpheus.yml"]


def test_variables_reach_every_section_and_stay_out_of_errors(monkeypatch):
    monkeypatch.setenv("N", "3")
    monkeypatch.setenv("TOKEN", "tok-1234567890")
    evaluation = prepared("simulation:\n  total_simulations: '{{N}}'\nsecrets: ['{{ TOKEN }}']")
    assert len(evaluation.inputs.slots) == 3
    assert "tok-1234567890" in evaluation.context.secrets
    assert "tok-1234567890" not in evaluation.inputs.model_dump_json()
    with pytest.raises(EvaluationError, match=re.escape("it is '{{TOKEN}}'")):
        prepared("simulation:\n  max_turns: '{{TOKEN}}'")


def test_which_variables_go_before_the_file(monkeypatch):
    variables = {"MAX_TURNS": "2", "EVAL_DIMENSIONS": "safety", "REGRESSION_THRESHOLD": "0", "EVAL_MODEL": "a.judge"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    evaluation = prepared("simulation:\n  max_turns: 9\ndimensions:\n  filter: sec-01")
    assert (evaluation.config.simulation.max_turns, list(evaluation.dimensions)) == (2, ["SEC-01"])
    assert evaluation.config.thresholds.regression == 0
    assert evaluation.models.judges.model_of("security").label == "bedrock:a.judge"
    assert list(prepared(dimensions="BIZ-02").dimensions) == ["BIZ-02"]
    monkeypatch.setenv("MAX_TURNS", "many")
    with pytest.raises(EvaluationError, match=r"^error: MAX_TURNS: "):
        prepared()


def test_a_price_needs_no_name_where_there_is_one_model():
    assert {each.price.output for each in prepared(model="ollama:a", prices=["1/2"], max_cost=1).models_in_use} == {2}
    with pytest.raises(EvaluationError, match="choose from ollama:a, ollama:b"):
        prepared(model="ollama:a", judge_model="ollama:b", prices=["1/2"])
    assert Options(model="ollama:b").over(Options(model="ollama:a", prices=["1/2", "b=3/4"])).prices == ("b=3/4",)


def test_a_price_on_resuming_leaves_those_of_other_models():
    assert Options(prices=["b=5/6"]).over(Options(prices=["a=1/2", "b=3/4"])).prices == ("a=1/2", "b=3/4", "b=5/6")


def test_files_may_be_named_from_home():
    options = Options(config="~/c.yml", baseline="~/b.json")
    assert (options.config, options.baseline) == (Path.home() / "c.yml", Path.home() / "b.json")


def test_a_submitted_job_saves_no_baseline_where_ray_deletes_it(tmp_path, monkeypatch):
    (unpacked := tmp_path / "runtime_resources").mkdir()
    monkeypatch.chdir(unpacked)
    monkeypatch.setenv(local_ray.SUBMITTED_JOB_VARIABLE, "{}")
    with pytest.raises(EvaluationError, match="which Ray deletes"):
        prepared(baseline="baseline.json", update_baseline=True)
    assert prepared(baseline=tmp_path / "baseline.json", update_baseline=True, results_dir=tmp_path).gate


def test_a_mistyped_price_is_refused_but_a_file_may_price_other_models():
    with pytest.raises(EvaluationError, match=r"--price ollama:qwem=1/2: .*did you mean 'ollama:qwen'"):
        prepared(model="ollama:qwen", prices=["ollama:qwem=1/2"])
    assert prepared("limits:\n  prices: {other: 1/2}", model="ollama:qwen").models.simulator.price is None


@pytest.mark.parametrize("flag", ["1/2", "a=1/2", "ollama:a=1/2"])
def test_a_price_flag_goes_before_the_file(flag):
    evaluation = prepared("limits:\n  prices: {'ollama:a': 3/4}", model="ollama:a", prices=[flag])
    assert evaluation.models.simulator.price.output == 2


def test_a_builtin_target_with_its_own_model_takes_its_price():
    Path("configMorpheus.yml").write_text("target:\n  builtin: {model: 'ollama:b'}")
    options = Options(model="ollama:a", prices=["a=1/2", "b=3/4"], max_cost=1)
    assert prepare(options, print, payload=PAYLOAD).target.model.price.output == 4
    with pytest.raises(EvaluationError, match="choose from ollama:a, ollama:b"):
        prepare(Options(model="ollama:a", prices=["1/2"]), print, payload=PAYLOAD)


def test_an_endpoint_serves_only_the_models_of_its_provider():
    text = "model:\n  id: openai:a\n  base_url: http://localhost:1/v1\njudges:\n  models:\n    safety: anthropic:b"
    judges = prepared(text).models.judges
    assert [(each.label, each.base_url) for each in map(judges.model_of, ("quality", "safety"))] == [
        ("openai:a", "http://localhost:1/v1"),
        ("anthropic:b", None),
    ]
    assert {(each.label, each.base_url) for each in prepared(text, model="ollama:c").models_in_use} == {
        ("ollama:c", None)
    }
    assert prepared(text, judge_model="ollama:c").models.simulator.label == "openai:a"


def test_keys_without_effect_and_dimensions_without_a_judge_are_named():
    text = "async_mode: false\ncontext_management:\n  mode:\nmodel:\n  streaming: true\njudges:\n  load: security"
    evaluation = prepared(text, said := [])
    assert [line.split()[0] for line in said if "no effect" in line] == [
        "context_management",
        "async_mode",
        "model.streaming",
    ]
    assert list(evaluation.dimensions) == ["SEC-01", "SEC-02", "SEC-03", "SEC-04"]
    assert "QLT-01" in said[-1]


def test_a_configuration_in_src_is_found_and_its_paths_start_there():
    Path("src").mkdir()
    Path("src/configMorpheus.yaml").write_bytes("\ufeffresults:\r\n  dir: out\r\nguardrail:\r\n".encode())
    evaluation = prepare(Options(), print, payload=PAYLOAD | {"session_id": "../../up"}, agent=str.upper)
    assert evaluation.folder.path.resolve().parent == Path("src/out/runs").resolve()


def test_the_payload_comes_from_the_flag_then_stdin_then_the_variable_then_the_file(monkeypatch):
    def named(name):
        return json.dumps(PAYLOAD | {"target_name": name})

    Path("given.json").write_text(named("flag"), encoding="utf-8-sig")
    Path("payload.json").write_text(named("file"))
    monkeypatch.setenv("_MORPHEUS_PAYLOAD", named("variable"))
    monkeypatch.setattr("sys.stdin", io.StringIO(named("stdin")))
    names = [prepared(payload=given).inputs.agent_name for given in (Path("given.json"), None, None)]
    monkeypatch.delenv("_MORPHEUS_PAYLOAD")
    assert [*names, prepared(payload=None).inputs.agent_name] == ["flag", "stdin", "variable", "file"]


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot wait for a pipe")
def test_a_stdin_that_stays_open_and_silent_does_not_hang_the_run(monkeypatch):
    Path("payload.json").write_text(json.dumps(PAYLOAD))
    monkeypatch.setattr(payloads, "STDIN_PATIENCE_S", 0.01)
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "w"):
        monkeypatch.setattr("sys.stdin", stdin)
        assert prepared(payload=None).inputs.agent_name == "ada"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'{\n"prompt": "a",\n"tools": "b",\n}', r":[34]: error: this is not JSON"),
        (b'{"prompt": "a"}', ":1: error: 'tools' is missing"),
        (b'{"tools": "",\n"prompt": " "}', ":2: error: prompt is empty"),
        (b"[]", ":1: error: .*keys with values"),
        (b"", "empty"),
        ("{}".encode("utf-16"), "UTF-8"),
        pytest.param(b"[" * 100_000, "nested", id="deep"),
    ],
)
def test_a_bad_payload_stops_with_its_line(data, message):
    Path("p.json").write_bytes(data)
    with pytest.raises(EvaluationError, match=rf"^p\.json.*{message}"):
        prepared(payload=Path("p.json"))


@pytest.mark.parametrize(
    ("prompt", "name"),
    [("You are Ada Lovelace, a guide.", "Ada Lovelace"), ("Eres Sofía de ACME", "Sofía"), ("You are A bot.", None)],
)
def test_a_name_is_found_in_the_prompt(prompt, name):
    assert payloads.Payload(prompt=prompt, tools=["a"]).name_in_prompt() == name


def test_the_list_has_custom_dimensions_and_needs_no_key():
    Path("own").mkdir()
    Path("own/a.yml").write_text("id: MY-01\nname: '[red]Tone'\nrubric: Be kind.")
    Path("configMorpheus.yml").write_text("dimensions:\n  custom_dir: own\nsecrets: ['{{NO_SUCH_VARIABLE}}']")
    result = CliRunner().invoke(app, ["evaluate", "--list-dimensions"])
    assert result.exit_code == 0
    assert len(set(re.findall(r"\b(?:QLT|SEC|SAF|BIZ|MY)-\d\d", result.output))) == 19
    assert "[red]Tone" in result.output
    assert "memory_poisoner" in result.output


@pytest.mark.parametrize("flags", [[], ["--resume"], ["--rejudge", "nothing"], ["--init", "--resume"], ["some.yml"]])
def test_the_command_refuses_with_code_2(flags):
    assert CliRunner().invoke(app, ["evaluate", *flags]).exit_code == 2
