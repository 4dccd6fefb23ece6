import asyncio
import base64
import io
import json
import subprocess
from pathlib import Path

import psutil
import pytest
from PIL import Image

from tests.bench.support import ENDLESS_MODEL
from tests.processes import command_of, descendants, survivors
from tests.toolkit.serving import PROGRAM, ask, command, connected, environment
from tests.toolkit.workbench import MODEL

ORIGINAL = {
    "render_pdf_pages": "pdf_path run_id pages dpi max_pages",
    "list_references": "category",
    "read_reference": "category name max_chars",
    "write_model_xml": "xml_content run_id file_name",
    "run_morpheus_model": "xml_path run_id threads attempt_id timeout_ms",
    "summarize_morpheus_run": "run_id attempt_id",
    "sample_output_images": "run_id limit create_contact_sheet attempt_id",
    "evaluate_technical_run": "run_id attempt_id",
    "read_file_text": "path max_chars",
    "create_run": "name",
    "extract_paper_text": "pdf_path run_id",
    "read_pdf": "pdf_path run_id",
    "list_paper_figures": "pdf_path run_id",
    "list_paper_visuals": "pdf_path run_id",
    "validate_model_xml": "xml_content",
    "capture_model_xml_version": "run_id reason",
}
ADDED = {"check_model", "edit_model_xml", "lookup_element", "search_references", "measure", "sweep", "export_model"}


def test_a_client_goes_from_a_paper_to_a_model(tmp_path):
    async def session():
        async with connected(tmp_path) as client:
            tools = {tool.name: tool.input_schema["properties"] for tool in (await client.list_tools()).tools}
            assert tools.keys() == ORIGINAL.keys() | ADDED
            assert all(set(names.split()) <= tools[tool].keys() for tool, names in ORIGINAL.items())

            paper = await ask(client, "read_pdf", pdf_path="02_turing_spots.pdf")
            assert paper["reference_suggestions"]["selected_categories"][0] == "PDE"
            page = await client.call_tool("render_pdf_pages", {"pdf_path": "paper.pdf", "pages": [1], "dpi": 50})
            assert [block.type for block in page.content] == ["text", "image"]

            written = await ask(client, "write_model_xml", xml_content=MODEL.replace("space.x", "spac.x"))
            assert (written["run_id"], written["validation"]["valid"]) == (paper["run_id"], False)
            assert (await ask(client, "edit_model_xml", edits=[{"old": "spac.x", "new": "space.x"}]))["valid"]
            run = await client.call_tool("run_morpheus_model", {"xml_path": "model.xml"})
            assert run.structured_content["time_progress"]["last_time_value"] == 10
            frames = await client.call_tool("sample_output_images", {"limit": 2})
            assert [Image.open(io.BytesIO(base64.b64decode(each.data))).format for each in frames.content[1:]] == [
                "PNG"
            ] * 2
            assert (await ask(client, "measure", measurements=["mean(u)"]))["values"] == {"mean(u)": 9.5}
            assert (await ask(client, "evaluate_technical_run"))["total_score"] == 7

            for tool, arguments in [("measur", {}), ("read_file_text", {"path": 3}), ("check_model", {"xml": ""})]:
                refusal = await client.call_tool(tool, arguments)
                assert (refusal.is_error, refusal.structured_content["ok"]) == (True, False)
            assert (await ask(client, "check_model"))["valid"]

    asyncio.run(session())


def test_a_long_run_reports_progress_and_can_be_cancelled(tmp_path):
    async def session():
        async with connected(tmp_path) as client:
            await ask(client, "write_model_xml", xml_content=ENDLESS_MODEL)
            reports = asyncio.Queue()

            async def listen(*report):
                reports.put_nowait(report)

            running = asyncio.create_task(client.call_tool("run_morpheus_model", {}, progress_callback=listen))
            assert await reports.get() == (0, 1e9, "time 0 of 1e+09")
            assert (await ask(client, "lookup_element", name="Field"))["ok"]
            simulating = [each for each in descendants() if "builtin" in command_of(each).split()]
            running.cancel()
            while not (cancelled := await ask(client, "summarize_morpheus_run"))["ok"]:
                await asyncio.sleep(0.05)
            assert (cancelled["returncode"], cancelled["output_counts"]["png"]) == (130, 1)
            assert (len(simulating), survivors(simulating)) == (1, [])

            await ask(client, "write_model_xml", xml_content=MODEL)
            assert (await ask(client, "run_morpheus_model"))["attempt_id"] == "attempt_002"
            assert (await ask(client, "summarize_morpheus_run"))["returncode"] == 0

    asyncio.run(session())


@pytest.mark.parametrize("terminated", [False, True])
def test_stdout_is_only_protocol_and_nothing_is_left_behind(tmp_path, terminated):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "old", "version": "1"}}
    calls = [("write_model_xml", {"xml_content": MODEL}), ("run_morpheus_model", {}), ("measure", {})]
    requests = [("initialize", hello), *(("tools/call", {"name": name, "arguments": given}) for name, given in calls)]
    with (tmp_path / "imports").open("w") as imports:
        line = [PROGRAM[0], "-X", "importtime", *PROGRAM[1:], "mcp"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": imports, "encoding": "utf-8"}
        with psutil.Popen(line, cwd=tmp_path, env=environment(), **pipes) as server:
            for number, (method, params) in enumerate(requests):
                request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
                print(json.dumps(request), "not JSON" * (number == 1), sep="\n", file=server.stdin, flush=True)
                while (reply := json.loads(server.stdout.readline())).get("id") != number:
                    assert reply["jsonrpc"] == "2.0"
                assert not reply["result"].get("isError")
            children = server.children(recursive=True)
            server.terminate() if terminated else server.stdin.close()
            assert (server.wait(), survivors(children)) == (130 * terminated, [])
    imported = {line.rpartition("|")[2].strip() for line in (tmp_path / "imports").read_text().splitlines()}
    assert "mcp" in imported
    assert not imported & {"ray", "pydantic_ai", "pandas", "matplotlib", "pymupdf"}


def test_the_shell_goes_on_with_the_last_run(tmp_path):
    (tmp_path / "draft.xml").write_text(MODEL.replace("UTF-8", "UTF-16").replace("Decay", "Größe"), encoding="utf-16")
    (tmp_path / "edit.json").write_text('{"edits": [{"old": "Größe", "new": "λ"}]}', encoding="utf-8-sig")
    results = [
        command(tmp_path, "tool", "write_model_xml", "--text", "xml_content=draft.xml"),
        command(tmp_path, "tool", "edit_model_xml", "@edit.json"),
        command(tmp_path, "tool", "run_morpheus_model", '{"xml_path": "model.xml"}'),
        command(tmp_path, "tool", "read_file_text", "-", stdin='{"path": "attempts/attempt_001/model.xml"}'),
    ]
    assert [result.returncode for result in results] == [0] * 4
    assert json.loads(results[-1].stdout)["text"] == MODEL.replace("Decay", "λ")


def test_the_shell_names_what_is_wrong(tmp_path):
    refused = command(tmp_path, "tool", "check_modle")
    assert (refused.returncode, "did you mean 'check_model'" in json.loads(refused.stdout)["error"]) == (1, True)
    assert command(tmp_path, "tool", "check_model", "{xml_path}").returncode == 2
    unusable = command(tmp_path, "mcp", MORPHEUS_NUM_THREADS="many")
    assert (unusable.returncode, unusable.stdout, "MORPHEUS_NUM_THREADS" in unusable.stderr) == (2, "", True)
    assert "edit_model_xml(edits" in command(tmp_path, "tool").stdout
    assert list(tmp_path.iterdir()) == []


def test_the_repository_declares_the_server():
    (server,) = json.loads((Path(__file__).parents[2] / ".mcp.json").read_text())["mcpServers"].values()
    assert server["args"][-2:] == ["morpheus-ray", "mcp"]
