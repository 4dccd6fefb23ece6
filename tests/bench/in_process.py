"""The real command, jobs, sandbox and engine, with one process in the place of Ray's actors.

Starting Ray takes longer than most of these runs. The other modules here run the same code on it.
"""

import asyncio
import tempfile
from contextlib import contextmanager
from pathlib import Path

from typer.testing import CliRunner

from morpheus_ray.actors.pace import Load, Pace
from morpheus_ray.actors.transfer import Piece, pack, unpack
from morpheus_ray.actors.workplace import Services, SessionLost, Workplace
from morpheus_ray.bench import rescoring, runner
from morpheus_ray.bench.queue import Crew
from morpheus_ray.cli.app import app
from morpheus_ray.engine.launch import engine_version
from morpheus_ray.judging import LocalJudge
from morpheus_ray.providers import LocalLimiter
from tests.bench.support import CHECKS, MODEL, pdf, rows


class Killed(BaseException):
    """The driver stops on the spot."""


class Lab:
    def __init__(self, folder, monkeypatch, simulator):
        self.folder, self._monkeypatch, self._simulator = folder, monkeypatch, simulator
        self.on_piece = lambda piece: None
        """Called after the driver has stored one. It may raise `Killed` or `SessionLost`."""
        for module in (runner, rescoring):
            monkeypatch.setattr(module, "hired_crew", self._crew)

    def paper(self, name="decay", checks=CHECKS, solution=MODEL):
        files = {f"{name}.pdf": pdf(name), f"checks/{name}.yaml": checks, f"solutions/{name}.xml": solution}
        for path, content in files.items():
            if content is not None:
                (self.folder / path).parent.mkdir(exist_ok=True)
                (self.folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())
        return f"{name}.pdf"

    def model(self, server):
        server.settings("openai", self._monkeypatch)
        return "--model", "openai:scripted", "--base-url", server.base_url()

    def command(self, *arguments):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

    def run(self, *arguments):
        return self.command("run", "--no-analysis", *arguments)

    @property
    def benchmarks(self):
        return sorted((self.folder / "benchmark_runs").iterdir())

    def rows(self, table="runs"):
        return rows(self.benchmarks[-1], table)

    @contextmanager
    def _crew(self, config, jobs, credentials, spent_usd, observer):
        limiter = LocalLimiter(max_cost_usd=config.max_cost, spent_usd=spent_usd)
        self._services = Services(self._simulator, limiter, LocalJudge(limiter))
        yield Crew(_Fleet(self), Pace(config.max_concurrent_jobs or 1), engine_version("builtin"))


class _Fleet:
    def __init__(self, lab):
        self._lab, self._loop = lab, None

    async def tend(self, **_):
        return Load(capacity=1)

    def retire_hosts(self):
        """It has none."""

    async def run(self, work, inputs, receive, on_progress, **_):
        if self._loop is not (loop := asyncio.get_running_loop()):  # a lock belongs to one event loop
            self._loop, self._lab._simulator._in_use = loop, asyncio.Lock()
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            for piece in pack(inputs):
                unpack(piece, Path(scratch))
            workplace = Workplace(Path(scratch), self._lab._services)

            async def whole():
                result = await work(workplace)
                await workplace.publish()
                return result

            job, is_gone = asyncio.create_task(whole()), None
            while True:
                taking = asyncio.create_task(workplace.outbox.get())
                await asyncio.wait([job, taking], return_when=asyncio.FIRST_COMPLETED)
                if not taking.done():
                    taking.cancel()
                    break
                if is_gone is None:
                    is_gone = self._take(taking.result(), receive, on_progress)
                    if is_gone:
                        job.cancel()
                workplace.outbox.task_done()
            if is_gone:
                raise is_gone
            return job.result()

    def _take(self, message, receive, on_progress):
        if not isinstance(message, Piece):
            return on_progress(message)
        receive(message)
        try:
            return self._lab.on_piece(message)
        except (Killed, SessionLost) as ending:
            return ending
