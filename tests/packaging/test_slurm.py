"""cluster/slurm.sbatch under a real Slurm. It takes minutes, so it runs only when asked for.

It needs root, Debian's slurmctld, slurmd and munge, and in SLURM_TEST_VENV an installation that any user can read.
In a network namespace, Slurm also needs a second address: `ip address add 127.0.0.2/8 dev lo`.
"""

import os
import re
import threading
from pathlib import Path

import httpx
import psutil
import pytest

from morpheus_ray.other_processes import is_alive, of_each
from tests.bench.support import MODEL, REPOSITORY, RUN, answer, pdf, rows, write
from tests.packaging.private_slurm import private_slurm
from tests.processes import command_of, sockets_of, survivors
from tests.scripted_server import KEY, ScriptedServer
from tests.support import eventually

VENV = os.environ.get("SLURM_TEST_VENV")
SCRIPT = REPOSITORY / "cluster/slurm.sbatch"
PATIENCE_S = 400

pytestmark = [pytest.mark.skipif(not VENV, reason="SLURM_TEST_VENV is not set"), pytest.mark.timeout(1500)]


def test_a_job_keeps_to_its_share_and_goes_on_after_each_time_limit():
    asked, may_answer = threading.Semaphore(0), threading.Event()

    def script(request):
        if request.step == 2:
            asked.release()
            may_answer.wait()
        return (write(MODEL), RUN, answer())[request.step]

    with private_slurm() as slurm, ScriptedServer(script) as server:
        (slurm.home / "a paper.pdf").write_bytes(pdf("Decay"))
        variables = {"PATH": f"{VENV}/bin:/usr/bin:/bin", "PORTS": "20000-20599", "OPENAI_API_KEY": KEY}
        variables["RAY_TMPDIR"] = str(slurm.home)
        variables["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # Ray then stays on 127.0.0.1.
        flags = ["a paper.pdf", "--no-analysis"]
        model = ["--model", "openai:scripted", "--base-url", server.base_url(), "--results-dir=~/my runs"]
        job = slurm.submit("--nodes=2", "--cpus-per-task=3", "--mem-per-cpu=1G", SCRIPT, *flags, *model, **variables)

        def wait_for_the_last_request():
            eventually(lambda: asked.acquire(blocking=False) or slurm.state(job) == "FAILED", PATIENCE_S)
            assert slurm.state(job) == "RUNNING"

        wait_for_the_last_request()
        check_the_share(slurm, job)
        neighbour = slurm.submit("--nodelist=n1", "--cpus-per-task=1", SCRIPT, *flags, **variables)
        eventually(lambda: slurm.state(neighbour) in ("COMPLETED", "FAILED"), PATIENCE_S)
        assert slurm.state(neighbour) == "COMPLETED"

        for _ in range(2):
            processes = slurm.processes()
            minutes_run = int(slurm.command("squeue", "--noheader", "--format=%M", f"--jobs={job}").split(":")[0])
            slurm.command("scontrol", "update", f"JobId={job}", f"TimeLimit={minutes_run + 3}")
            eventually(lambda: slurm.state(job) == "PENDING", PATIENCE_S)
            assert survivors(processes) == []
            slurm.command("scontrol", "update", f"JobId={job}", "TimeLimit=60")
            wait_for_the_last_request()
        may_answer.set()
        eventually(lambda: slurm.state(job) in ("COMPLETED", "FAILED"), PATIENCE_S)

        assert slurm.state(job) == "COMPLETED"
        assert slurm.processes() == set()
        assert list(slurm.home.glob("ray-*")) == []
        (run,) = (slurm.home / "my runs" / f"slurm-{job}").iterdir()
        assert [(row["status"], row["technical_score"]) for row in rows(run, "runs")] == [("completed", 7)]
        assert [request.step for request in server.requests] == [0, 1, 2, 2, 2]
        assert slurm.output(job).count("goes back into the queue") == 2


def check_the_share(slurm, job):
    token = Path(slurm.home, ".ray/auth_token").read_text().strip()
    processes = slurm.processes()
    listeners = [each for each in sockets_of(processes) if each.status == "LISTEN"]
    of_srun = sockets_of(each for each, name in of_each(processes, psutil.Process.name).items() if name == "srun")
    assert len(listeners) > 20
    assert [each.laddr for each in listeners if each not in of_srun and not 20000 <= each.laddr.port < 20600] == []
    texts = [slurm.output(job), *map(command_of, processes)]
    assert not any(secret in text for secret in (token, KEY) for text in texts)
    users = of_each(filter(is_alive, processes), psutil.Process.uids).values()
    assert {user.real for user in users} == {slurm.user.pw_uid}

    url = re.search(r"dashboard at (\S+)", slurm.output(job))[1] + "/api/v0/nodes"
    assert httpx.get(url, trust_env=False).status_code == 401
    listed = httpx.get(url, headers={"authorization": f"Bearer {token}"}, trust_env=False, timeout=60).json()
    nodes = [node for node in listed["data"]["result"]["result"] if not node["is_head_node"]]
    shares = [(node["resources_total"]["CPU"], node["resources_total"]["memory"]) for node in nodes]
    assert shares == [(3, 3 * 2**30)] * 2
    assert {node["labels"]["morpheus-ray/role"] for node in nodes} == {"simulation"}
