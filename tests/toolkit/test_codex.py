"""The real Codex binary, with only the language model's replies scripted."""

import json

from openai_codex import ApprovalMode, Codex, CodexConfig, Sandbox

from tests.scripted_server import ScriptedServer, call, say
from tests.toolkit.serving import PROGRAM, command
from tests.toolkit.test_mcp import ADDED, ORIGINAL
from tests.toolkit.workbench import MODEL

CONFIG = """
model = "scripted"
model_provider = "scripted"
web_search = "disabled"
check_for_update_on_startup = false
[analytics]
enabled = false
[features]
plugins = false
apps = false
[model_providers.scripted]
name = "scripted"
base_url = "{url}"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
[mcp_servers.morpheus]
command = {program}
args = {arguments}
required = true
startup_timeout_sec = 120
tool_timeout_sec = 240
default_tools_approval_mode = "approve"
"""


def test_codex_finds_the_skill_and_lists_and_calls_the_tools(tmp_path):
    (home := tmp_path / "codex").mkdir()
    (project := tmp_path / "project").mkdir()
    assert command(project, "skill", "install", "--agent", "codex").returncode == 0
    script = [
        call("mcp__morpheus.write_model_xml", xml_content=MODEL),
        call("mcp__morpheus.edit_model_xml", edits=[{"old": "no such text", "new": ""}]),
        call("mcp__morpheus.run_morpheus_model", xml_path="model.xml"),
        call("mcp__morpheus.sample_output_images", limit=2),
        call("mcp__morpheus.measure", measurements=["max(u)"], set={"u": 3}),
        say("It spreads."),
    ]
    with ScriptedServer(script) as server:
        program, arguments = json.dumps(PROGRAM[0]), json.dumps([*PROGRAM[1:], "mcp"])
        (home / "config.toml").write_text(CONFIG.format(url=server.base_url(), program=program, arguments=arguments))
        with Codex(CodexConfig(env={"CODEX_HOME": str(home), **server.environment})) as codex:
            thread = codex.thread_start(
                cwd=str(project), sandbox=Sandbox.read_only, approval_mode=ApprovalMode.deny_all
            )
            assert thread.run("Model diffusion.").final_response == "It spreads."

    first, last = server.requests[0], server.requests[-1]
    assert {f"mcp__morpheus.{name}" for name in (*ORIGINAL, *ADDED)} <= set(first.tools)
    assert "Build, repair, simulate and measure MorpheusML models" in first.text
    written, refused, ran, _, measured = (json.loads(text[text.index("{") :]) for text in last.tool_results)
    assert (written["validation"]["valid"], ran["returncode"], measured["values"]) == (True, 0, {"max(u)": 3})
    assert "not in the model" in refused["error"]
    assert [image[:4] for image in last.images] == [b"\x89PNG"] * 2
    assert (project / "runs" / ran["run_id"] / "attempts/attempt_001/plot_00010.png").is_file()
