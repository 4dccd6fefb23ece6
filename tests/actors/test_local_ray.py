import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from morpheus_ray.actors import local_ray, private_ray
from tests.processes import running, survivors


def test_a_private_ray_leaves_alone_what_else_the_process_does(monkeypatch):
    commands, homes, start = [], [], private_ray.start

    def run_a_command():
        homes.append(Path.home())
        commands.append(subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE))

    def start_meanwhile(*arguments):
        from ray._private import services

        launch = services.start_gcs_server
        monkeypatch.setattr(services, "start_gcs_server", lambda *a, **k: (run_a_command(), launch(*a, **k))[1])
        return start(*arguments)

    monkeypatch.setattr(private_ray, "start", start_meanwhile)
    earlier = psutil.Process().children(recursive=True)
    with local_ray.connect():
        run_a_command()
        others = [*earlier, *(psutil.Process(command.pid) for command in commands)]
        rays = [process for process in psutil.Process().children(recursive=True) if process not in others]
        (dashboard,) = running("dashboard.py", psutil.Process().children())
        assert Path(dashboard.environ()[local_ray.HOME_VARIABLE], "ray_bootstrap_config.yaml").is_file()
    assert homes == [Path.home()] * 2
    assert survivors(rays) == []
    for command in commands:
        command.communicate(b"\n")
        assert command.returncode == 0


def test_a_key_in_a_uri_is_not_in_the_command_line_that_ray_lists():
    script = """
from morpheus_ray.actors import local_ray
from ray._private.utils import get_entrypoint_name
local_ray._hide_secrets_in_title()
print(get_entrypoint_name())
"""
    listed = subprocess.check_output([sys.executable, "-c", script, "s3://me:hush@bucket/runs"], text=True)
    assert "s3://bucket/runs" in listed
    assert "hush" not in listed


def test_a_private_ray_takes_no_runtime_environment_from_uv_or_from_a_job_around_it(monkeypatch):
    import ray

    monkeypatch.setattr("ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV", True)
    monkeypatch.setattr("ray._private.runtime_env.uv_runtime_env_hook._get_uv_run_cmdline", lambda: ["uv", "run", "x"])
    monkeypatch.setenv(local_ray.SUBMITTED_JOB_VARIABLE, '{"runtime_env": {"env_vars": {"A": "b"}}}')
    with local_ray.connect("local", with_dashboard=False):
        assert not ray.get_runtime_context().runtime_env
    assert local_ray.is_submitted_job()


def test_a_private_ray_bears_a_long_temporary_folder_a_stale_token_and_a_strangers_module(tmp_path):
    script = """
import importlib.util
from morpheus_ray.actors import local_ray
with local_ray.connect(with_dashboard=False):
    import ray
    print(ray.get(ray.remote(lambda: importlib.util.find_spec("stranger")).remote()))
"""
    (tmp_path / "stranger.py").touch()
    (temporary := tmp_path / ("é" * 60)).mkdir()
    variables = os.environ | {"TMPDIR": str(temporary), "RAY_AUTH_TOKEN_PATH": str(tmp_path / "gone")}
    assert subprocess.check_output([sys.executable, "-P", "-c", script], cwd=tmp_path, env=variables) == b"None\n"


@pytest.mark.parametrize("address", [None, "auto", "127.0.0.1:6379"])
def test_joining_a_head_on_loopback_looks_for_no_route(monkeypatch, address):
    monkeypatch.setenv("RAY_ADDRESS", "127.0.0.1:6379")
    assert local_ray._joining_variables(address)["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0"
