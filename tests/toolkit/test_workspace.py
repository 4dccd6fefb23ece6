"""Runs, the papers and the environment variables, as `mcp` and `tool` have them."""

import asyncio
import json
import time

import pytest

from morpheus_ray.toolkit.environment import WorkspaceSettings
from morpheus_ray.toolkit.workspace import Workspace
from tests.bench.support import pdf
from tests.toolkit.test_models import reading
from tests.toolkit.workbench import MODEL, Workbench, frames

PDF_TOOLS = ["render_pdf_pages", "extract_paper_text", "read_pdf", "list_paper_figures", "list_paper_visuals"]
XSD_1_1 = """<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema"><xs:element name="MorpheusModel"><xs:complexType>
<xs:sequence><xs:any processContents="skip" maxOccurs="unbounded"/></xs:sequence>
<xs:attribute name="version"/><xs:assert test="CPM"/></xs:complexType></xs:element></xs:schema>"""


class Session:
    def __init__(self, simulator, papers):
        self.simulator = simulator
        self.workspace = Workspace(WorkspaceSettings.from_environment(papers=papers), simulator, None)

    def __getattr__(self, tool):
        return lambda **arguments: asyncio.run(self.workspace.call(tool, json.dumps(arguments))).fields


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "papers").mkdir()
    (tmp_path / "papers/a.pdf").write_bytes(pdf("The first paper"))

    def session(*papers, **variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        return Session(Workbench(tmp_path / "unused"), papers)

    return session


def test_calls_go_to_the_current_run_unless_they_name_another(start, tmp_path):
    session = start()
    assert "no run has begun" in session.check_model()["error"]
    assert session.lookup_element(name="Field")["ok"]
    assert not (tmp_path / "runs").exists()
    first = session.write_model_xml(xml_content=MODEL)["run_id"]
    second = session.create_run(name="../my model")
    assert second["run_id"].endswith("_my_model")
    assert session.write_model_xml(xml_content=MODEL.replace("Decay", "Other"))["run_dir"] == second["run_dir"]

    for path in (f"{first}/model.xml", f"runs/{first}/model.xml", str(tmp_path / "runs" / first / "model.xml")):
        assert session.read_file_text(path=path)["text"] == MODEL
    assert "Other" in session.read_file_text(path="model.xml")["text"]
    assert session.run_morpheus_model(xml_path=f"runs/{first}/model.xml")["run_id"] == first
    assert session.summarize_morpheus_run(run_id=first)["ok"]
    assert session.read_file_text(path="model.xml", run_id=first)["text"] == MODEL
    assert session.write_model_xml(xml_content=MODEL)["run_id"] == second["run_id"]
    assert first in session.summarize_morpheus_run(run_id="unknown")["error"]
    assert "only letters" in session.write_model_xml(xml_content=MODEL, run_id="../papers")["error"]
    assert start().write_model_xml(xml_content=MODEL)["run_id"] not in (first, second["run_id"])


def test_two_runs_of_one_name_stay_apart(start):
    session = start()
    assert len({session.create_run(name="same")["run_id"] for _ in range(3)}) == 3


def test_a_pinned_run_sees_nothing_else(start, tmp_path):
    other = start(MORPHEUS_RUNS_DIR="results").write_model_xml(xml_content=MODEL)["run_id"]
    session = start(MORPHEUS_ACTIVE_RUN_ID="job", MORPHEUS_NUM_THREADS=3, MORPHEUS_RUN_TIMEOUT_MS=2500)
    assert session.create_run(name="new")["run_dir"] == str(tmp_path / "results/job")
    assert not session.summarize_morpheus_run(run_id=other)["ok"]
    assert not session.read_file_text(path=f"../{other}/model.xml")["ok"]
    assert not session.read_pdf(pdf_path=str(tmp_path / "papers/a.pdf"))["ok"]
    session.write_model_xml(xml_content=MODEL)
    assert session.run_morpheus_model(xml_path="results/job/model.xml")["configured_timeout_ms"] == 2500
    assert session.simulator.requests[0].threads == 3


def test_a_deadline_shortens_and_then_refuses(start, tmp_path):
    def set_deadline(seconds):
        soft = (time.time() + seconds) * 1000
        (tmp_path / "deadline.json").write_text(json.dumps({"softCutoffEpochMs": soft, "hardCutoffEpochMs": soft + 1}))

    session = start(BENCHMARK_DEADLINE_PATH="deadline.json")
    session.write_model_xml(xml_content=MODEL)
    assert "BENCHMARK_DEADLINE_PATH" in session.run_morpheus_model()["error"]
    set_deadline(1000)
    run = session.run_morpheus_model()
    assert 0 < run["remaining_after_ms"] <= run["remaining_before_ms"] == run["effective_timeout_ms"] <= 10**6
    set_deadline(-1)
    late = session.run_morpheus_model()
    assert (late["returncode"], late["refused_for_finalization"], len(session.simulator.requests)) == (125, True, 1)
    assert "time for simulations is over" in session.measure()["error"]


def test_a_schema_is_reported_and_never_blocks(start, tmp_path):
    session = start(MORPHEUS_XML_SCHEMA_PATH="strict.xsd")
    assert "MORPHEUS_XML_SCHEMA_PATH" in session.validate_model_xml(xml_content=MODEL)["warnings"][-1]
    (tmp_path / "strict.xsd").write_text(XSD_1_1)
    validation = session.validate_model_xml(xml_content=MODEL)
    assert (validation["ok"], validation["schema_valid"], len(validation["schema_errors"])) == (True, False, 1)
    assert session.validate_model_xml(xml_content=MODEL[:200])["xml_parse_errors"]


def test_a_second_pdf_does_not_replace_the_paper(start, tmp_path):
    (more := tmp_path / "more").mkdir()
    (more / "b.pdf").write_bytes(pdf("The supplement"))
    session = start(more)
    paths = [session.read_pdf(pdf_path=path)["text_path"] for path in ("papers/a.pdf", "b.pdf", "a.pdf", "b.pdf")]
    assert paths == ["paper.txt", "supplements/b/paper.txt"] * 2
    assert session.list_paper_figures(pdf_path="supplements/b/paper.pdf")["manifest_path"].startswith("supplements/b/")
    assert "The first paper" in session.read_file_text(path="paper.txt")["text"]


@pytest.mark.parametrize(
    "path",
    [
        "secret.pdf",
        "{top}/secret.pdf",
        "papers/../secret.pdf",
        "papers/link.pdf",
        "papers/.hidden/x.pdf",
        "Solutions/x.pdf",
    ],
)
def test_nothing_but_the_papers_can_be_read(start, tmp_path, path):
    for place in ("secret.pdf", "papers/.hidden/x.pdf", "papers/Solutions/x.pdf"):
        (tmp_path / place).parent.mkdir(exist_ok=True)
        (tmp_path / place).write_bytes(pdf("Secret"))
    (tmp_path / "papers/link.pdf").symlink_to(tmp_path / "secret.pdf")
    session, path = start(), path.format(top=tmp_path)
    answers = [getattr(session, tool)(pdf_path=path) for tool in PDF_TOOLS]
    answers += [session.read_file_text(path=path), session.create_run(files=[path])]
    assert all("--papers-dir" in answer["error"] for answer in answers)


def test_a_model_and_its_data_come_in_from_the_papers(start, tmp_path):
    (tmp_path / "papers/mine.xml").write_text(reading(":/examples/mask.tif"))
    (tmp_path / "papers/mask.tif").write_bytes(b"mask")
    session = start()
    assert session.create_run(files=["mine.xml", "papers/mask.tif"])["files"] == ["model.xml", "mask.tif"]
    session.run_morpheus_model()
    assert session.simulator.requests[0].side_files == {"mask.tif": b"mask"}


def test_a_run_can_begin_with_an_example(start):
    session, example = start(), "references/CPM/differential_adhesion.xml"
    assert session.create_run(files=[example])["files"] == ["model.xml"]
    assert session.read_file_text(path="model.xml")["text"] == session.read_file_text(path=example)["text"]
    assert "VolumeConstraint" in session.read_file_text(path="references/manual.md")["text"]
    assert not session.create_run(files=["references/../pyproject.toml"])["ok"]


@pytest.mark.parametrize(
    ("link", "tool", "arguments"),
    [
        ("paper.txt", "read_pdf", {"pdf_path": "a.pdf"}),
        ("paper_pages/page_0001.png", "render_pdf_pages", {"pdf_path": "a.pdf"}),
        ("xml_versions/model_v009.xml", "capture_model_xml_version", {}),
        ("attempts/attempt_001/stderr.log", "summarize_morpheus_run", {}),
        ("export/README.md", "export_model", {}),
        ("mask.tif", "check_model", {"xml_content": reading("gone/mask.tif")}),
        ("mask.tif", "measure", {"set": {"Space/Lattice/Domain/Image/@path": "mask.tif"}}),
        ("mask.tif", "measure", {"set": {"Space/Lattice[1]/Domain/Image[1]/@path": "mask.tif"}}),
        ("mask.tif", "check_model", {"xml_content": reading(":/../../secret").replace("space.x", "1 < 2")}),
    ],
)
def test_no_link_in_a_run_is_followed_out(start, tmp_path, link, tool, arguments):
    (secret := tmp_path / "secret").write_text("hunter2")
    session = start()
    session.simulator.files = frames(1)
    planted = tmp_path / "runs" / session.write_model_xml(xml_content=MODEL)["run_id"] / link
    session.run_morpheus_model()
    planted.parent.mkdir(exist_ok=True)
    planted.unlink(missing_ok=True)
    planted.symlink_to(secret)
    answer = getattr(session, tool)(**arguments)
    assert (answer["ok"], "hunter2" in json.dumps(answer), secret.read_text()) == (False, False, "hunter2")
    assert any(cause in json.dumps(answer) for cause in ("outside the run", "names a file", "relative path"))


@pytest.mark.parametrize("value", [None, -1, 1e308, "", "\0", "\ud800", "x" * 5000, "..", [], [[]], {"": ""}, True])
def test_no_argument_is_a_fault_of_the_program(start, value):
    session = start()
    session.write_model_xml(xml_content=MODEL)
    session.run_morpheus_model()
    needed = {"pdf_path": "no.pdf", "xml_content": MODEL, "path": "model.xml", "category": "CPM", "name": "x"}
    for spec in session.workspace.specs:
        required = {name: needed.get(name, "x") for name in spec.parameters.get("required", ())}
        for name in () if spec.name == "measure" else spec.parameters["properties"]:
            assert "through a fault" not in getattr(session, spec.name)(**required | {name: value}).get("error", "")
