import contextlib

import pytest

from morpheus_ray.harness.autopilot import control
from morpheus_ray.harness.autopilot.jobs import Job
from morpheus_ray.harness.errors import HarnessError
from morpheus_ray.harness.options import ENVIRONMENT, Options
from tests.private_logind import logind  # noqa: F401
from tests.scripted_server import ScriptedServer, say


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name in ENVIRONMENT:
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    yield folder
    for job in Job.all(tmp_path / ".morpheus"):
        with contextlib.suppress(HarnessError):
            control.stop(job)


@pytest.fixture
def home(project):
    return project.parent / ".morpheus"


@pytest.fixture
def model(project, monkeypatch):
    """Starts a scripted model, and makes it the one that the environment names."""
    with contextlib.ExitStack() as stack:

        def start(script):
            def reply(request):
                if "# Autopilot" not in request.text and not request.tools:
                    return say("A title")
                server.asked.append(request)
                return script(request) if callable(script) else script[len(server.asked) - 1]

            server = stack.enter_context(ScriptedServer(reply))
            server.asked = []
            named = {"MORPHEUS_MODEL": "scripted", "MORPHEUS_BASE_URL": server.base_url()}
            for name, value in (server.environment | named).items():
                monkeypatch.setenv(name, value)
            server.options = Options.resolve()
            return server

        yield start
