"""Follows each page from top to bottom. Every line that calls morpheus-ray runs, unless it is listed here."""

import itertools
import os
import re
import shlex
import shutil
import sys
import sysconfig
from functools import partial
from pathlib import Path

import platformdirs
import pytest

from morpheus_ray.providers import CREDENTIAL_VARIABLES
from morpheus_ray.sandbox import detect
from tests.bench.conftest import warm_simulator as warm_simulator
from tests.bench.in_process import Lab
from tests.bench.support import finish, start
from tests.docs import formats
from tests.docs.pages import PAGES, ROOT, blocks, commands
from tests.docs.reader import FIRST_MODEL, MODELS, Reader, query, run_python, scripted_reply, succeed
from tests.s3 import serving_s3
from tests.scripted_server import ScriptedServer

ONLY_PARSED = (
    # They wait for a person, or outlive their terminal.
    r"morpheus-ray (chat(?! --json)|serve|mcp|(autopilot|awake) (?!status))",
    # They need other programs or hosts.
    r"--agent-command|^sbatch|--address http|papers download",
    # Each would start another Ray.
    r"local\.py --|evaluate --(baseline|resume|rejudge|dimensions)",
)
"""docs/architecture.md says the same in words."""
NEEDS_A_SANDBOX = r"--benchmark-mode|--model gpt|doctor sandbox"
ON_A_CLUSTER = ("cluster.md", "install.md")
"""These come last, since an idle cluster also uses the CPU."""


def is_only_parsed(words):
    return any(re.search(pattern, " ".join(words)) for pattern in ONLY_PARSED)


@pytest.fixture(scope="module")
def surroundings(tmp_path_factory):
    with (
        pytest.MonkeyPatch.context() as patch,
        ScriptedServer(scripted_reply, models=MODELS) as server,
    ):
        for name in (
            *CREDENTIAL_VARIABLES,
            "RAY_ADDRESS",
            "FORCE_COLOR",
            "CODEX_HOME",
            "MORPHEUS_RAY_PAPERS",
            "XDG_DATA_HOME",
        ):
            patch.delenv(name, raising=False)
        with serving_s3(patch) as s3:
            s3._backend.create_bucket("my-bucket", "us-east-1")
            variables = server.environment | {
                "OPENAI_BASE_URL": server.base_url(),
                "OLLAMA_BASE_URL": server.base_url(),
                "ANTHROPIC_BASE_URL": server.base_url("anthropic"),
                "AWS_ENDPOINT_URL": f"http://127.0.0.1:{s3.server.port}",
                "MORPHEUS_MODEL": "openai:gpt-6.1-sol",
                "XDG_CACHE_HOME": platformdirs.user_cache_dir(),  # has the compiled kernels
                "HOME": str(tmp_path_factory.mktemp("home")),
                "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
            }
            for name, value in variables.items():
                patch.setenv(name, value)
            yield server, s3


@pytest.fixture(scope="module")
def cluster(surroundings, tmp_path_factory):
    """The variables that `cluster/local.py` tells another terminal to export."""
    folder = tmp_path_factory.mktemp("cluster")
    (folder / "benchmark.config.json").write_text('{"analysis": false}')
    process = start(folder, "--nodes", 1, "--cpus", 1, command=[sys.executable, ROOT / "cluster/local.py"])
    try:
        lines = [shlex.split(line) for line in itertools.takewhile(lambda line: "Ctrl+C" not in line, process.stdout)]
        assert lines, finish(process).stderr
        yield dict(line[1].split("=") for line in lines if line[0] == "export")
    finally:
        process.terminate()
        finish(process)


@pytest.fixture
def reader(surroundings, warm_simulator, tmp_path, monkeypatch, request):
    (folder := tmp_path / "reader").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("HOME", str(tmp_path))
    lab = Lab(folder, monkeypatch, warm_simulator)
    return Reader(lab, *surroundings, partial(request.getfixturevalue, "cluster"))


def test_the_recipe_adds_an_element(tmp_path):
    shutil.copytree(ROOT / "morpheus_ray", tmp_path / "morpheus_ray")
    for block in blocks(ROOT / "docs/architecture.md"):
        if block.language == "diff":
            heading, *lines = block.text.splitlines(keepends=True)
            file = tmp_path / heading.split()[1]
            old = "".join(line[1:] for line in lines if not line.startswith("+"))
            text = file.read_text(encoding="utf-8")
            assert text.count(old) == 1, heading
            file.write_text(text.replace(old, "".join(line[1:] for line in lines)), encoding="utf-8")
    shrinking = '<MinimumVolume sites="25"/><VolumeConstraint target="if(time > 100, 0, 40)"'
    (tmp_path / "model.xml").write_text(FIRST_MODEL.replace('<VolumeConstraint target="40"', shrinking))

    program = "import morpheus_ray as mr; print(*mr.measure('model.xml', ['count()', 'area()'], seed=1).values())"
    assert [*map(float, succeed([sys.executable, "-c", program], tmp_path).split())] == [40, 25]
    succeed([sys.executable, "-m", "morpheus_ray.morpheusml", "references"], folder=tmp_path)
    assert "### MinimumVolume" in (tmp_path / "references/manual.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page",
    sorted((page for page in PAGES if any(blocks(page))), key=lambda page: page.name in ON_A_CLUSTER),
    ids=lambda page: page.name,
)
def test_the_examples_work(page, reader, tmp_path_factory, monkeypatch):
    program = ""
    for block in blocks(page):
        formats.load(block, tmp_path_factory.mktemp("example"), monkeypatch)
        if block.file:
            Path(block.file).write_text(block.text, encoding="utf-8")
        if "benchmark_runs" in block.text and block.language in ("sql", "python"):
            reader.finished_run()
        for words in itertools.filterfalse(is_only_parsed, commands(block)):
            if detect() != "none" or not re.search(NEEDS_A_SANDBOX, " ".join(words)):
                reader.carry_out(words)
        if block.language == "sql":
            query(block.text)
        program += block.text * (block.language == "python")
    monkeypatch.chdir(reader.folder)
    run_python(program)
