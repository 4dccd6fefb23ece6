"""A small study, the faults that a seed deals it, and the audit of what it leaves."""

import io
import itertools
import json
import os
import random
import re
import time
from collections import Counter
from dataclasses import dataclass
from hashlib import sha256

import pyarrow.parquet as pq
import pytest

from morpheus_ray.other_processes import kill_all
from morpheus_ray.results.locations import locate
from tests.bench.support import CHECKS, MODEL, RUN, answer, finish, pdf, start, write
from tests.s3 import VARIABLES
from tests.scripted_server import INPUT_TOKENS, KEY, broken, call, fail, say

SEEDS = [int(seed) for seed in os.environ.get("MORPHEUS_RAY_FAULT_SEEDS", "").split()]
KEYS = VARIABLES | {"OPENAI_API_KEY": KEY}
PAPERS = 4
REPLIES = 22
"""Of agents and judges, in a study."""
ACTORS = ("SimulationWorker", "SessionHost", "JudgeActor", "LimiterActor", "SimulationPool", "LeaseCoordinator")
QUICK_FAULTS = (*ACTORS, "driver", "node")
"""This node is that of the sessions, and none takes its place."""
FAULTS = (*ACTORS, "driver", "engine", "simulation node", "session node", "full simulation node", "full session node")
REFUSALS = (fail(429, retry_after=0.2), fail(500), broken("silent"))
PATIENCE_S = 200

UNIQUE = {
    "runs": (),
    "checks": ("check_id", "seed"),
    "attempts": ("started_by", "attempt_id"),
    "events": ("sequence",),
}
"""With `run_id`, these tell the rows of each table apart."""
RESULTS = {
    "runs": (
        *("paper", "status", "stop_reason", "error", "cycles", "seed", "model_versions"),
        *("technical_score", "reproduction_score", "fidelity", "fidelity_coverage"),
        *("input_tokens", "output_tokens", "judge_tokens", "cost_usd", "judge_cost_usd", "spent_usd"),
    ),
    "checks": ("paper", "check_id", "seed", "status", "value", "control_value"),
}


class Study:
    """Each paper gets other scores, and each reply a number, by which it is found in the logs."""

    def __init__(self, folder, seed=None):
        self.folder, self.answered = folder, {}
        """The number of the latest reply to each question."""
        self._seed, self._numbers, self._refused = seed, itertools.count(), set()
        (folder / "checks").mkdir()
        for paper in range(PAPERS):
            judged = f"  - {{id: even, says: It evens out., judge: 'Does u even out in decay{paper}?', weight: 2}}\n"
            (folder / f"checks/decay{paper}.yaml").write_text(CHECKS + judged)
            (folder / f"decay{paper}.pdf").write_bytes(pdf(f"decay{paper}"))

    def flags(self, server):
        flags = ["--papers-dir", self.folder, "--model", "openai:scripted", "--base-url", server.base_url()]
        flags += ["--judge-model", "openai:scripted", "--judge-base-url", server.base_url(), "--no-analysis"]
        flags += ["--price", f"openai:scripted={10**6 / INPUT_TOKENS}/0", "--max-cost", 10**6]  # a dollar a reply
        return [*flags, "--request-timeout-ms", 4000, "--max-concurrent-jobs", 3]

    def script(self, request):
        paper = int(re.search(r"decay(\d)", request.text)[1])
        is_judge = len(request.tools) == 1
        question = paper, sha256(b"".join(request.images)).hexdigest() if is_judge else request.step
        if self._seed is not None and question not in self._refused:
            self._refused.add(question)
            if (chance := random.Random(f"{self._seed} {question}")).random() < 0.3:
                return chance.choice(REFUSALS)
        self.answered[question] = number = next(self._numbers)
        if is_judge:
            return call("final_answer", observation=f"Reply {number}.", answer="yes" if paper % 2 else "no")
        model = write(MODEL.replace('"k" value="0.1"', f'"k" value="{0.1 + paper // 2 / 10}"'))
        steps = [model, answer(), RUN, answer()] if paper % 2 else [model, RUN, answer()]  # two cycles, or one
        return say(f"Reply {number}.") + steps[min(request.step, len(steps) - 1)]


@dataclass
class Record:
    """What a run has left."""

    files: dict

    @classmethod
    def of(cls, run):
        return cls({str(path.relative_to(run)): path.read_bytes() for path in run.rglob("*") if path.is_file()})

    @classmethod
    def in_store(cls, s3):
        return cls({name.split("/", 2)[2]: content for name, content in s3.objects().items() if name.count("/") > 1})

    def rows(self, table):
        return pq.read_table(io.BytesIO(self.files[f"tables/{table}.parquet"])).to_pylist()

    @property
    def results(self):
        """What no fault may change."""
        found = {
            table: sorted((tuple(row[name] for name in names) for row in self.rows(table)), key=str)
            for table, names in RESULTS.items()
        }
        attempts = {(row["paper"], row["started_by"], row["return_code"]) for row in self.rows("attempts")}
        tools = [row for row in self.rows("events") if row["kind"] == "tool_returned"]
        return found | {"attempts": attempts, "failed tools": [row["text"] for row in tools if not row["ok"]]}

    def audit(self, study):
        for table, key in UNIQUE.items():
            keys = Counter(tuple(row[name] for name in ("run_id", *key)) for row in self.rows(table))
            assert (set(keys.values()), len({each[0] for each in keys})) == ({1}, PAPERS), table
        assert Counter(row["paper"] for row in self.rows("attempts") if row["scored"]).total() == PAPERS
        # Were a logged call repeated, the logs would hold a reply that is not the latest to its question.
        logged = []
        for name, content in self.files.items():
            if "/events/segments/" in name and re.search(rb'"model_replied"|"topic":"judged"', content):
                logged.append(int(re.search(rb"Reply (\d+)\.", content)[1]))
        assert sorted(logged) == sorted(study.answered.values())
        assert sum(row["spent_usd"] for row in self.rows("runs")) == pytest.approx(len(logged)) == REPLIES
        status = json.loads(self.files[max(name for name in self.files if re.fullmatch(r"\.drivers/.*\.json", name))])
        assert status["progress"]["cost_usd"] == pytest.approx(REPLIES)
        assert KEY.encode() not in b"".join(self.files.values())


class Campaign:
    """Drives a study to its end on the head, a node for sessions and one for simulations, dealing each fault once."""

    def __init__(self, cluster, study, results, seed, faults):
        self._cluster, self._study, self._results = cluster, study, results
        self._chance = chance = random.Random(seed)
        self.due = dict(sorted(((fault, chance.randint(1, REPLIES * 2 // 3)) for fault in faults), key=lambda f: f[1]))
        """The faults that are still to come, and after how many replies."""
        self._nodes = {"session": cluster.add(), "simulation": cluster.add(labelled=True)}
        self._drivers, self._full = [], []
        self.recoveries = 0
        self._may_stop, self._began = False, time.monotonic()

    def run(self, *flags):
        self._start(*flags, "--results-dir", self._results)
        deadline = time.monotonic() + PATIENCE_S
        try:
            while self._goes_on():
                assert time.monotonic() < deadline, "The study hangs."
                for fault in [each for each, replies in self.due.items() if len(self._study.answered) >= replies]:
                    time.sleep(self._chance.uniform(0, 0.2) * (fault != "engine"))  # a simulation is over sooner
                    if self._deal(fault):
                        print(f"{time.monotonic() - self._began:.1f} s, {len(self._study.answered)} replies: {fault}")
                        del self.due[fault]
                        deadline = time.monotonic() + PATIENCE_S
                time.sleep(0.02)
        finally:
            self._kill_the_drivers()

    def _start(self, *flags):
        # No bus answers there, so the lease coordinators run and keep nothing awake.
        awake = {"MORPHEUS_RAY_KEEP_AWAKE": "1", "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={self._study.folder}/no-bus"}
        variables = self._cluster.environment | awake | KEYS
        self._drivers.append(start(self._study.folder, *flags, "--address", self._cluster.address, **variables))

    def _goes_on(self):
        """After a stop that a fault explains, two recoveries start at once."""
        if any(driver.poll() is None for driver in self._drivers):
            return True
        ended = [finish(driver) for driver in self._drivers]
        print(*(f"{time.monotonic() - self._began:.1f} s: {each.stdout}{each.stderr}" for each in ended), sep="\n")
        assert all("Traceback" not in each.stderr for each in ended)
        self._drivers = []
        if any(each.returncode == 0 for each in ended):
            return False
        assert self._may_stop or (self._full and any("full" in each.stderr for each in ended))
        while self._full:
            self._full.pop().make_room()
        self._may_stop, self.recoveries = False, self.recoveries + 1
        (run,) = locate(self._results).glob("*")
        for _ in range(2):
            self._start("--recover-run", run)
        return True

    def _deal(self, fault):
        """Returns whether there was something to hit."""
        match fault.split():
            case ["driver"]:
                self._kill_the_drivers()
                self._may_stop = True
            case ["node"]:
                self._nodes["session"].kill()
            case [role, "node"]:
                dying, self._nodes[role] = self._nodes[role], self._cluster.add(labelled=role == "simulation")
                dying.kill()
            case ["full", role, "node"]:
                self._full.append(self._nodes[role])
                self._nodes[role].fill()
            case ["engine"]:
                return any(kill_all([engine]) for engine in self._nodes["simulation"].simulating())
            case _:
                return self._cluster.kill_actor(fault, self._chance.choice)
        return True

    def _kill_the_drivers(self):
        for driver in self._drivers:
            kill_all([driver])
            driver.wait()
