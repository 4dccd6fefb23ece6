import asyncio
import shutil
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import psutil
import pytest

from morpheus_ray.bundled import PACKAGE
from morpheus_ray.sandbox import Access, Limits, Mount, Policy, SandboxError, detection, open_sandbox
from morpheus_ray.sandbox.view import interpreter
from tests.sandbox.support import in_a_loop
from tests.support import eventually, needs_sandbox

pytestmark = needs_sandbox


async def run(script, policy=None, **options):
    async with open_sandbox(policy or Policy()) as box:
        return await box.run(["sh", "-c", script], **options)


def marked(mark):
    return [each for each in psutil.process_iter(["cmdline"]) if (each.info["cmdline"] or [""])[-1] == mark]


@in_a_loop
async def test_only_what_is_granted_is_seen_or_changed(tmp_path):
    for name in ("project", "library", "library/keys", "elsewhere"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_text(f"in {name}\n")
    project, library = tmp_path / "project", tmp_path / "library"
    policy = Policy([Mount(project, writable=True), Mount(library)], hidden=[library / "keys"], cwd=project)
    places = " ".join(f"{tmp_path}/{name}" for name in ("project", "library", "library/keys", "elsewhere", ""))
    ended = await run(f"for place in {places} /usr /dev /; do cat $place/file; touch $place/new; done 2>&-", policy)
    assert ended.output == "in project\nin library\n"
    assert list(tmp_path.rglob("new")) == [project / "new"]


@in_a_loop
async def test_a_command_can_be_interrupted_though_its_owner_blocks_that_as_ray_does():
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        async with open_sandbox(Policy()) as box:
            ended = await box.run([str(interpreter()), "-Sc", "import signal; print(signal.pthread_sigmask(0, []))"])
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
    assert ended.output == "set()\n"


@in_a_loop
async def test_the_environment_is_clean_and_keys_stay_off_command_lines(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "of-the-host")
    async with open_sandbox(Policy()) as box:
        command = box.launch(["sh", "-c", "env; cat /proc/*/environ"], access=Access(env={"GIVEN": "granted"}))
        said = subprocess.run(command.argv, capture_output=True).stdout
    assert b"GIVEN=granted" in said
    assert b"of-the-host" not in said
    assert "granted" not in " ".join(command.argv)


@in_a_loop
async def test_input_exit_codes_and_files_that_outlast_a_command():
    async with open_sandbox(Policy()) as box:
        assert (await box.run(["sh", "-c", "tee $TMPDIR/a >~/b; exit 3"], stdin=b"text")).exit_code == 3
        assert (await box.run(["sh", "-c", "cat $TMPDIR/a; yes | head -1"])).output == "texty\n"
        assert box.home.read("b", 10) == b"text"
        assert (await box.run(["no-such-program"])).exit_code == 127
        await box.run(["sh", "-c", "mkdir -p ~/c/d; chmod 0 ~/c"])
    assert not box.home.root.exists()


@in_a_loop
async def test_memory_is_that_of_the_whole_tree():
    hold = f"{interpreter()} -c 'import time; held = b\"x\" * 60 * 2**20; time.sleep(%s)'"
    policy = Policy(limits=Limits(memory_mb=130))
    assert (await run(hold % 0.5, policy)).exit_code == 0
    ended = await run(f"for n in 1 2 3; do {hold % 100} & done; wait", policy)
    assert (ended.exit_code, ended.stopped) == (137, "it used more than 130 MiB of memory")


@pytest.mark.parametrize(
    ("script", "limits", "cause"),
    [
        ("for n in $(seq 30); do sleep 100 & done; wait", Limits(processes=20), "it had more than 20 processes"),
        ("head -c 3000000 /dev/zero >big; sleep 100", Limits(disk_mb=2), "its folders held more than 2 MiB"),
    ],
)
@in_a_loop
async def test_other_limits(script, limits, cause):
    assert (await run(script, Policy(limits=limits))).stopped == cause


@in_a_loop
async def test_time_and_output_limits_keep_both_ends():
    ended = await run("seq 100000; sleep 100", Policy(limits=Limits(output_bytes=20)), time_limit_s=2)
    assert (ended.exit_code, ended.truncated) == (124, True)
    assert ended.output == "1\n2\n3\n4\n5\n\n[... 588,875 bytes left out ...]\n99\n100000\n"


@in_a_loop
async def test_nothing_outlives_a_command_or_its_cancelling():
    mark = f"100.{uuid.uuid4().int % 10**9}"
    await run(f"(setsid sleep {mark} &); sleep 0.1")
    assert eventually(lambda: not marked(mark))
    task = asyncio.create_task(run(f"sleep {mark} & yes"))
    assert await asyncio.to_thread(eventually, lambda: marked(mark))
    task.cancel()
    await asyncio.wait([task])
    assert eventually(lambda: not marked(mark))


@pytest.mark.parametrize("victim", ["owner", "supervisor"])
def test_nothing_outlives_kill_9(victim):
    mark = f"100.{uuid.uuid4().int % 10**9}"
    script = f"""if True:
        import subprocess, sys
        from morpheus_ray.sandbox import Policy, Sandbox
        subprocess.run(Sandbox(Policy()).launch(["sh", "-c", "(setsid sleep {mark} &); sleep 100"]).argv)"""
    with subprocess.Popen([sys.executable, "-c", script]) as owner:
        assert eventually(lambda: marked(mark))
        (supervisor,) = psutil.Process(owner.pid).children()
        folder = Path(supervisor.cmdline()[-1]).parent
        (owner if victim == "owner" else supervisor).kill()
    assert eventually(lambda: not marked(mark))
    shutil.rmtree(folder, ignore_errors=True)


@in_a_loop
async def test_a_granted_prefix_does_not_show_this_package(tmp_path):
    packages = tmp_path / "prefix" / "lib" / "python3.12" / "site-packages"
    for name in ("morpheus_ray", "morpheus_ray-9.dist-info", "ray", "an_agent"):
        (packages / name).mkdir(parents=True)
        (packages / name / "file").write_text(name)
    (tmp_path / "alias").symlink_to(tmp_path / "prefix")
    for granted in (tmp_path / "prefix", tmp_path / "alias", packages):
        ended = await run(f"find -H {granted} -type f -exec cat {{}} +", access=Access(readable=[granted]))
        assert ended.output == "an_agent"
    ended = await run(
        f"find {sys.prefix}/lib/*/*-packages/morpheus_ray* -type f", access=Access(readable=[Path(sys.prefix)])
    )
    assert "morpheus_ray/" not in ended.output and "METADATA" not in ended.output


@pytest.mark.parametrize(
    "path", [Path("/"), Path.home(), PACKAGE, PACKAGE.parent, PACKAGE / "engine", Path("/no/such")]
)
@in_a_loop
async def test_some_paths_cannot_be_granted(path):
    with pytest.raises(SandboxError, match="cannot be shown"):
        await run("true", access=Access(readable=[path]))


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")
@pytest.mark.parametrize(
    ("script", "message"), [(None, "apt install bubblewrap"), ("echo denied >&2; exit 1", "denied")]
)
def test_detection_tries_it_and_says_what_to_do(script, message, tmp_path, monkeypatch):
    if script:
        (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(detection, "bubblewrap", detection.bubblewrap.__wrapped__)
    monkeypatch.setattr(detection, "_trial", detection._trial.__wrapped__)
    assert detection.detect() == "none"
    with pytest.raises(SandboxError, match=message):
        detection.require("This")
