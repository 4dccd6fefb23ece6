import asyncio
import subprocess
import sys

import psutil
import pytest

from morpheus_ray.actors.residences import end_of_ray
from morpheus_ray.other_processes import is_alive, kill_all, of_each, with_descendants
from tests.support import eventually

WAITING = [sys.executable, "-c", "import sys; sys.stdin.read()"]


@pytest.fixture
def living():
    with subprocess.Popen(WAITING, stdin=subprocess.PIPE) as child:
        yield psutil.Process(child.pid)


@pytest.fixture
def gone():
    with subprocess.Popen(WAITING, stdin=subprocess.PIPE) as child:
        return psutil.Process(child.pid)


def test_a_process_that_has_gone_hides_none_after_it(gone, living):
    assert of_each([gone, living], psutil.Process.cmdline) == {living: WAITING}
    assert with_descendants([gone, living]) == [living]
    assert kill_all([gone, living]) == [living]
    assert eventually(lambda: not is_alive(living))


def test_a_process_that_goes_between_two_questions_is_not_alive(gone, living, monkeypatch):
    monkeypatch.setattr(psutil.Process, "is_running", lambda _: True)
    assert (is_alive(gone), is_alive(living)) == (False, True)


def test_the_watch_on_ray_passes_over_a_child_that_has_gone(gone, living, monkeypatch):
    monkeypatch.setattr("morpheus_ray.actors.residences.VITAL", [name := living.name().partition(".")[0]])
    monkeypatch.setattr(psutil.Process, "children", lambda _: [gone, living])
    living.kill()
    assert asyncio.run(end_of_ray()) == f"Ray's {name} has died."
