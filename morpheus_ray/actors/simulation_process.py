"""A warm child process that runs one simulation after another and can be killed at any moment.

Parent and child exchange JSON lines: the child says its engine's version once it is warm, perhaps after a notice for
the user. It then answers each order with an exit code, or with a reading for each trial if the order holds any.
"""

from __future__ import annotations

import asyncio
import gc
import io
import json
import os
import shutil
import subprocess
import sys
import textwrap
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TextIO, cast

import psutil

from morpheus_ray.actors import process_guard
from morpheus_ray.api.trials import Reading, Trial
from morpheus_ray.engine.launch import EngineName, Launch, engine_version, launch, warm_up
from morpheus_ray.secret_names import SECRET_NAME
from morpheus_ray.toolkit.simulator import (
    LOG_LIMIT_BYTES,
    MODEL_FILE,
    STDERR_LOG,
    STDOUT_LOG,
    TIMED_OUT_CODE,
    SimulationResult,
)

LAST_WORDS_BYTES = 4000
CAUSE_CHARACTERS = 600
MAX_IDLE_BYTES = 2**30
MEMORY_INTERVAL_S = 0.1
MOST_TRIALS_AT_ONCE = 64
KILLED_CODES, TRIES_WHEN_KILLED = (129, 137, 143), 3
"""SIGHUP, SIGKILL and SIGTERM come from outside, as when memory is short. Only a recurrence blames the model."""
INPUTS, OUTPUTS = "inputs", "outputs"
NO_BLAS_THREADS = {"OPENBLAS_NUM_THREADS": "1"}  # they would spin on the CPUs of the other simulations


class EngineUnavailable(Exception):
    """The simulation process ended before it was ready, so no model can be blamed."""


class _Stopped(Exception):
    def __init__(self, cause: str, code: int, *, timed_out: bool = False) -> None:
        super().__init__(cause)
        self.code, self.timed_out = code, timed_out


@dataclass(frozen=True)
class Order:
    """Simulate `model.xml` of the folder's `inputs/` into its `outputs/`."""

    folder: str
    seed: int | None
    threads: int
    trials: Sequence[Trial] = ()  # to measure instead, without outputs


class SimulationProcess:
    """The parent's side. After a limit or a crash, `warm_up` starts a new child."""

    def __init__(self, engine: EngineName, scratch: Path, memory_mb: int | None = None) -> None:
        self._engine: EngineName = engine
        self._memory_mb = memory_mb  # that one simulation may take, beyond what the warm child has
        self._idle_bytes = 0
        self._native_errors = scratch / "native-errors.log"
        self._child: subprocess.Popen[bytes] | None = None
        self._version = ""
        self._reader = ThreadPoolExecutor(1)  # asyncio's own pool has fewer threads than a large machine has CPUs

    async def warm_up(self) -> str:
        """Returns the engine's version once a child is ready."""
        if self._child is not None and self._child.poll() is None and not _is_bloated(self._child.pid):
            return self._version
        self.kill()
        self._native_errors.write_bytes(b"")
        with self._native_errors.open("ab") as errors:
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, self._engine],  # -P: nothing is imported from the working folder
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                # Official Morpheus lets a model run shell commands.
                env=NO_BLAS_THREADS | {name: text for name, text in os.environ.items() if not SECRET_NAME.search(name)},
                start_new_session=True,
            )
        try:
            while isinstance(version := await self._reply(), dict):
                _tell_once(version["notice"])
        except asyncio.CancelledError:
            self.kill()  # its greeting would be taken for the next reply
            raise
        if version is None:
            self.kill()
            cause = self._last_words().strip().rpartition("\n")[2]
            raise EngineUnavailable(f"The {self._engine} engine could not start: {cause or 'its process was killed'}")
        self._version = str(version)
        return self._version

    async def run(self, order: Order, time_limit_s: float) -> SimulationResult:
        for _ in range(TRIES_WHEN_KILLED - 1):
            if (result := await self._run_once(order, time_limit_s)).return_code not in KILLED_CODES:
                return result
            shutil.rmtree(Path(order.folder) / OUTPUTS)
        return await self._run_once(order, time_limit_s)

    async def _run_once(self, order: Order, time_limit_s: float) -> SimulationResult:
        version = await self.warm_up()
        outputs = Path(order.folder) / OUTPUTS
        outputs.mkdir()
        (outputs / STDOUT_LOG).touch()
        (outputs / STDERR_LOG).touch()
        started, timed_out = time.monotonic(), False
        try:
            self._send(order)
            code = await self._answer(time_limit_s)
        except _Stopped as stop:
            code, timed_out = stop.code, stop.timed_out
            _add_error(outputs, str(stop))
        return SimulationResult(code, timed_out, time.monotonic() - started, self._engine, version)

    async def measure(
        self,
        folder: Path,
        trials: Sequence[Trial],
        time_limit_s: float,
        on_count: Callable[[int], Awaitable[None]] | None = None,
    ) -> list[Reading]:
        """Of the model in the folder's `inputs/`. Each trial has the time limit, and a crash costs only that one."""
        readings: list[Reading] = []
        kills: Counter[int] = Counter()
        while left := trials[len(readings) :][:MOST_TRIALS_AT_ONCE]:
            await self.warm_up()
            self._send(Order(str(folder), None, 1, left))  # all at once, so that the child never waits for the next
            for trial in left:
                started = time.monotonic()
                try:
                    readings.append(Reading(**await self._answer(time_limit_s)))
                    if on_count:
                        await on_count(len(readings))
                except _Stopped as stop:
                    kills[len(readings)] += 1
                    if stop.code not in KILLED_CODES or kills[len(readings)] == TRIES_WHEN_KILLED:
                        cause, duration = str(stop).strip(), time.monotonic() - started
                        readings.append(Reading(trial.seed, duration_s=duration, error=cause, was_stopped=True))
                    break
                except BaseException:
                    self.kill()  # its further readings would be taken for those of the next order
                    raise
        return readings

    def _send(self, order: Order) -> None:
        assert self._child is not None and self._child.stdin is not None
        self._native_errors.write_bytes(b"")
        self._idle_bytes = self._resident_bytes() if self._memory_mb else 0
        with suppress(BrokenPipeError):  # It has just died, as its answer will show.
            self._child.stdin.write(json.dumps(order, default=vars).encode() + b"\n")
            self._child.stdin.flush()

    async def _answer(self, time_limit_s: float) -> Any:
        try:
            async with asyncio.timeout(time_limit_s):
                reply = await (self._reply_within_memory(self._memory_mb) if self._memory_mb else self._reply())
        except TimeoutError:
            self.kill()
            cause = f"The simulation was stopped at its time limit of {time_limit_s:g} s."
            raise _Stopped(cause, TIMED_OUT_CODE, timed_out=True) from None
        except asyncio.CancelledError:
            self.kill()
            raise
        if reply is None:
            code = self.kill() or 1
            raise _Stopped(f"The simulation process crashed with exit code {code}.\n{self._last_words()}", code)
        return reply

    async def _reply_within_memory(self, memory_mb: int) -> Any:
        """Left alone, such a model would get its worker killed, and the loss would not count against it."""
        reply = asyncio.ensure_future(self._reply())
        try:
            while not (await asyncio.wait([reply], timeout=MEMORY_INTERVAL_S))[0]:
                if self._resident_bytes() - self._idle_bytes > memory_mb * 2**20:
                    self.kill()
                    raise _Stopped(f"The simulation was stopped at its memory limit of {memory_mb} MiB.", 1)
            return await reply
        finally:
            reply.cancel()

    def _resident_bytes(self) -> int:
        """Only official Morpheus runs in further processes, and finding those means reading all of the machine's."""
        assert self._child is not None
        total = 0
        with suppress(psutil.Error):
            child = psutil.Process(self._child.pid)
            for process in (child, *(child.children(recursive=True) if self._engine == "morpheus" else ())):
                with suppress(psutil.Error):
                    total += process.memory_info().rss
        return total

    def kill(self) -> int | None:
        """Ends the child's whole tree, and returns the child's exit code as a shell would give it."""
        child, self._child = self._child, None
        if child is None:
            return None
        process_guard.kill_tree(child.pid)
        code = child.wait()
        return 128 - code if code < 0 else code

    async def _reply(self) -> Any:
        """None if the child has ended."""
        assert self._child is not None and self._child.stdout is not None
        line = await asyncio.get_running_loop().run_in_executor(self._reader, self._child.stdout.readline)
        return json.loads(line) if line else None

    def _last_words(self) -> str:
        with self._native_errors.open("rb") as errors:
            errors.seek(max(0, self._native_errors.stat().st_size - LAST_WORDS_BYTES))
            return errors.read().decode(errors="replace")


@cache
def _tell_once(notice: str) -> None:
    print(notice, file=sys.stderr)


def _is_bloated(pid: int) -> bool:
    """Memory that one large model, or thousands of small ones, left behind is given back by starting afresh."""
    return psutil.Process(pid).memory_info().rss > MAX_IDLE_BYTES


def _add_error(outputs: Path, message: str) -> None:
    with (outputs / STDERR_LOG).open("a", encoding="utf-8") as log:
        log.write(f"Error: {message.strip()}\n")


class CappedLog(io.TextIOBase):
    """Unbuffered, so that a kill loses nothing. Of what comes past the limit it keeps the end, where failures are."""

    def __init__(self, path: Path, limit: int = LOG_LIMIT_BYTES) -> None:
        self._file = io.FileIO(path, "a")
        self._room = limit
        self._end = b""

    def write(self, text: str) -> int:
        data = text.encode(errors="replace")
        written = self._file.write(data[: self._room]) if self._room else 0
        self._room -= written
        self._end = (self._end + data[written:])[-LAST_WORDS_BYTES:]
        return len(text)

    def close(self) -> None:
        if self._end and not self.closed:
            self._file.write(b"\n[...]\n" + self._end)
        self._file.close()
        super().close()


def _serve(engine: EngineName) -> None:
    guard = subprocess.Popen(
        [sys.executable, "-I", "-S", process_guard.__file__, str(os.getpid())], stdout=subprocess.PIPE
    )
    assert guard.stdout is not None
    # Only replies may reach the parent's pipe, and only the guard may read from it.
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def reply(answer: object) -> None:
        replies.write(json.dumps(answer, default=vars) + "\n")

    gc.disable()  # Imports leave no garbage, and looking for it would take a tenth of their time.
    try:
        if engine == "builtin":
            warm_up(lambda notice: reply({"notice": notice}))
        reply(engine_version(engine))
    except Exception as error:
        sys.exit(textwrap.shorten(str(error) or repr(error), CAUSE_CHARACTERS))  # the parent shows the last line
    gc.freeze()
    gc.enable()
    home = Path.cwd()
    if binary := shutil.which(os.environ.get("MORPHEUS_BIN", "")):
        os.environ["MORPHEUS_BIN"] = str(home / binary)  # a relative path would not survive the change of folder
    for line in guard.stdout:
        fields = json.loads(line)
        order = Order(**fields | {"trials": list(map(Trial.from_json, fields["trials"]))})
        # From here messages name `model.xml`, as the agent knows it, and not a worker's scratch folder.
        os.chdir(Path(order.folder) / INPUTS)
        for trial in order.trials[:-1]:
            reply(_measure(trial))
        last = _measure(order.trials[-1]) if order.trials else _simulate(order, engine)
        os.chdir(home)  # before the parent may remove the folder
        reply(last)


def _simulate(order: Order, engine: EngineName) -> int:
    outputs = Path(order.folder) / OUTPUTS
    request = Launch(Path(MODEL_FILE), outputs, seed=order.seed, threads=order.threads, engine=engine, confined=True)
    with CappedLog(outputs / STDOUT_LOG) as stdout, CappedLog(outputs / STDERR_LOG) as stderr:
        return launch(request, cast(TextIO, stdout), cast(TextIO, stderr))


def _measure(trial: Trial) -> Reading:
    from morpheus_ray.api.trial_runs import run_trial

    return run_trial(Path(MODEL_FILE), trial)


if __name__ == "__main__":
    _serve(cast(EngineName, sys.argv[1]))
