"""Each file of cluster/ against its own schema or linter, where that is at hand."""

import itertools
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

import httpx
import jsonschema
import psutil
import pytest
import yaml
from packaging.version import Version

from morpheus_ray.actors.errors import ClusterError
from morpheus_ray.actors.nodes import ROLE, SIMULATION
from morpheus_ray.actors.ports import claimed_ports, parse_ports
from tests.bench.support import COMMAND, REPOSITORY, environment, finish, start
from tests.processes import command_of, running, survivors

CLUSTER = REPOSITORY / "cluster"
RAY_JOB = yaml.safe_load((CLUSTER / "rayjob.yaml").read_text())


@pytest.mark.parametrize(
    "line",
    [
        ["shellcheck", "cluster/slurm.sbatch", ".ci/run", ".ci/install"],
        ["dockerfile-utils", "lint", "cluster/Dockerfile"],
    ],
    ids=lambda line: line[0],
)
def test_its_linter_has_nothing_to_say(line):
    if not shutil.which(line[0]):
        pytest.skip(f"{line[0]} is not installed")
    ended = subprocess.run(line, cwd=REPOSITORY, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (0, "")


def test_ray_accepts_the_launcher_file():
    check = """
import re
import shlex, sys, yaml
from ray.autoscaler._private.util import prepare_config, validate_config
from ray.scripts.scripts import start

config = prepare_config(yaml.safe_load(sys.stdin))
validate_config(config)
assert config["auth_mode"] == "token"
for key in ("head_start_ray_commands", "worker_start_ray_commands"):
    print(start.make_context("start", shlex.split(config[key][-1].partition("ray start")[2])).params["labels"])
"""
    said = subprocess.check_output(
        [sys.executable, "-c", check], text=True, input=(CLUSTER / "launcher.yaml").read_text()
    )
    assert [dict([label.split("=")]) for label in said.split()] == [{ROLE: SIMULATION}]


def test_the_ray_job_has_a_token_our_label_and_keys_only_on_its_head():
    cluster = RAY_JOB["spec"]["rayClusterSpec"]
    (workers,) = cluster["workerGroupSpecs"]
    assert cluster["authOptions"] == {"mode": "token"}
    assert Version(cluster["rayVersion"]).release[:2] == Version(version("ray")).release[:2]
    assert workers["labels"] == {ROLE: SIMULATION}
    assert "secretRef" in str(cluster["headGroupSpec"])
    assert "secretRef" not in str(workers)


def test_the_ray_job_fits_kuberays_definition():
    if not (crd := os.environ.get("KUBERAY_CRD")):
        pytest.skip("KUBERAY_CRD does not name KubeRay's ray.io_rayjobs.yaml")
    versions = yaml.load(Path(crd).read_text(), yaml.CSafeLoader)["spec"]["versions"]
    (schema,) = (
        each["schema"]["openAPIV3Schema"] for each in versions if f"ray.io/{each['name']}" == RAY_JOB["apiVersion"]
    )
    validator = jsonschema.Draft4Validator(without_unknown_fields(schema))
    validator.validate(RAY_JOB)
    assert not validator.is_valid(yaml.safe_load(yaml.safe_dump(RAY_JOB).replace("procMount", "procMont")))


def without_unknown_fields(schema):
    """Kubernetes refuses them, and JSON Schema would not."""
    if not isinstance(schema, dict):
        return schema
    closing = {"additionalProperties": False} if "properties" in schema else {}
    return closing | {key: without_unknown_fields(value) for key, value in schema.items()}


def test_nodes_that_share_a_machine_get_different_free_ports():
    allowed = range(21003, 21200)
    with (
        socket.create_server(("127.0.0.1", 21030)),
        claimed_ports(allowed, 30) as first,
        claimed_ports(allowed, 60) as second,
    ):
        assert len({*first, *second}) == 90
        assert {*first, *second} <= {*allowed} - {21030}
        with pytest.raises(ClusterError, match="needs 100 ports"), claimed_ports(allowed, 100):
            pass
    with claimed_ports(allowed, 30) as again:
        assert again[0] == first[0]


@pytest.mark.parametrize("text", ["20000", "30000-20000", "1-100", "20000-70000", "a-b"])
def test_a_bad_range_of_ports_is_refused(text):
    with pytest.raises(ClusterError, match="such as 20000-20999"):
        parse_ports(text)


@pytest.fixture
def other_rays():
    """Processes that Ray takes for the nodes of other clusters."""
    commands = (["raylet", "-c", "read line", f"--gcs-address=127.0.0.1:{port}"] for port in range(1, 10))
    with ExitStack() as stack:
        yield [
            stack.enter_context(subprocess.Popen(command, executable="bash", stdin=subprocess.PIPE))
            for command in commands
        ]


def test_the_local_cluster_serves_another_terminal_and_leaves_nothing(tmp_path, other_rays):
    cluster = start(tmp_path, "--nodes", 1, "--cpus", 3, command=[sys.executable, CLUSTER / "local.py"])
    try:
        lines = [line.strip() for line in itertools.takewhile(lambda line: "Ctrl+C" not in line, cluster.stdout)]
        exported = dict(shlex.split(line)[1].split("=") for line in lines if line.startswith("export"))
        jobs = exported["RAY_API_SERVER_ADDRESS"] + "/api/jobs/"
        assert httpx.get(jobs, trust_env=False, timeout=60).status_code == 401
        doctor = [*COMMAND[:-1], "doctor", "ray", "--address", exported["RAY_ADDRESS"]]
        said = subprocess.check_output(doctor, env=environment(**exported), text=True)
        assert "for simulations. CPUs: 3." in said
        assert "for sessions. CPUs: 0." in said
        submit = [Path(sys.executable).with_name("ray"), "job", "submit", "--", "printenv", "RAY_ADDRESS"]
        said = subprocess.check_output(submit, env=environment(**exported, RAY_AUTH_MODE="token"), text=True)
        assert exported["RAY_ADDRESS"] in said.splitlines()
        raylets = running("raylet/raylet", cluster.children())
        assert len({re.search("--temp_dir=(\\S+)", command_of(each))[1] for each in raylets}) == 2
        unnamed = environment(**exported | {"RAY_ADDRESS": "", "RAY_TMPDIR": str(tmp_path)})
        said = subprocess.run([*doctor[:-1], "auto"], env=unnamed, text=True, capture_output=True, check=False).stdout
        assert "several Rays run" in said
        processes = cluster.children(recursive=True)
        listeners = [each for each in psutil.net_connections() if each.pid in {process.pid for process in processes}]
        assert {each.laddr.ip.removeprefix("::ffff:") for each in listeners if each.status == "LISTEN"} == {"127.0.0.1"}
    finally:
        cluster.terminate()
        ended = finish(cluster)
    assert ended.returncode == 0, ended.stderr
    assert survivors(processes) == []
