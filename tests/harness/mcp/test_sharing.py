import sys
from pathlib import Path

from morpheus_ray.harness.conversation import Conversation, Shared
from morpheus_ray.harness.options import Options
from tests.harness.tools.support import running_in
from tests.sandbox.support import in_a_loop

ENTRY = {"command": sys.executable, "args": ["-S", str(Path(__file__).with_name("stand_in.py"))]}


@in_a_loop
async def test_a_projects_servers_end_with_its_last_conversation(tmp_path):
    home, project = tmp_path / "home", tmp_path / "project"
    project.mkdir()
    shared = Shared(home)
    try:
        first, second = [await Conversation.create(Options(home=home), project, shared=shared) for _ in range(2)]
        await shared.servers.configure({"a": ENTRY}, first.cwd)
        await first.close()
        assert running_in(project) and shared.servers.tools(second.cwd, False)
        await second.close()
        assert running_in(project) == []
    finally:
        await shared.close()
