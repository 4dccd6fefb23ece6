"""A session with the terminal agent, as the screen, the daemon, `chat --json` and autopilot drive it."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import logging
import math
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from morpheus_ray.agent.session import give_up_turn
from morpheus_ray.harness import autocomplete, commands, git, titles
from morpheus_ray.harness import protocol as p
from morpheus_ray.harness.actions import Actions
from morpheus_ray.harness.budget import TurnResult, TurnRules
from morpheus_ray.harness.commands import Submitted
from morpheus_ray.harness.errors import HarnessError
from morpheus_ray.harness.journal import Subscriber
from morpheus_ray.harness.options import Options
from morpheus_ray.harness.saved import SavedSession
from morpheus_ray.harness.sessions import SessionFiles, delete_session
from morpheus_ray.harness.shared import Shared
from morpheus_ray.harness.spending import Spending
from morpheus_ray.harness.state import TITLE_SOURCE, SessionState
from morpheus_ray.harness.tools import GuardedTool, Toolbox, printable
from morpheus_ray.harness.turn import MainTurn
from morpheus_ray.providers import Paused, ProviderError, connect
from morpheus_ray.providers.local_limiter import shared_limiter

if TYPE_CHECKING:
    from morpheus_ray.harness.modelling import Modelling

__all__ = ["Conversation", "Shared", "Submitted"]

PROMPT_CHARS, MOST_QUEUED, LONGEST_TITLE = 1_000_000, 1000, 200


@dataclass
class Job:
    prompt: str
    rules: TurnRules | None
    index: int
    result: asyncio.Future[TurnResult]
    thread_id: str = field(default_factory=lambda: p.new_id("thread"))
    turn: MainTurn | None = None
    task: asyncio.Task[None] | None = None


class Conversation:
    def __init__(self, options: Options, state: SessionState, shared: Shared | None) -> None:
        self.options = options
        self.state = state
        self.id, self.cwd = state.files.id, Path(state.journal.snapshot.cwd)
        self.shared, self._owns_shared = shared or Shared(options.home), shared is None
        self.spending = Spending(self.shared.limiter or shared_limiter(options.max_cost))
        self.box = Toolbox(self.cwd, options.home, self.id)
        self.actions = Actions(state)
        self.modelling: Modelling | None = None
        self.queue: deque[Job] = deque()
        self.warned: set[str] = set()
        self.can_ask = True
        """False where nobody can answer a request for approval."""
        self.rules: TurnRules | None = None
        """For every turn that brings none of its own."""
        self.intercept: Callable[[str], str] | None = None
        """Takes each prompt in place of the queue, and returns its thread's id or nothing."""
        self.on_abort: list[Callable[[], None]] = []
        self.on_close: list[Callable[[], Awaitable[None]]] = []
        self.extras: dict[str, object] = {}
        self._emit = state.journal.emit
        self._running: Job | None = None
        self._chores: set[asyncio.Task[None]] = set()
        source = state.last_noted(TITLE_SOURCE)
        self._titled = source != "placeholder" if source else self.snapshot.title not in ("", titles.UNTITLED)
        self._closed = False
        self.shared.servers.join(self.cwd)

    @classmethod
    async def create(
        cls, options: Options, cwd: Path, model: str | None = None, shared: Shared | None = None
    ) -> Conversation:
        if not cwd.is_dir():
            raise HarnessError(f"{cwd} is not a folder.")
        if model:
            options.settings(model)
        now, files = p.now_ms(), SessionFiles(options.home, p.new_id("sess"))
        model = model or options.model or ""
        new = SavedSession(
            id=files.id, title=titles.UNTITLED, cwd=str(cwd.resolve()), created_at=now, updated_at=now, model=model
        )
        return cls(options, await SessionState.open(files, new), shared)._looking_around()

    @classmethod
    async def open(cls, options: Options, session_id: str, shared: Shared | None = None) -> Conversation:
        return cls(options, await SessionState.open(SessionFiles(options.home, session_id)), shared)._looking_around()

    def _looking_around(self) -> Conversation:
        self._in_background(self.refresh_workspace())
        return self

    @property
    def snapshot(self) -> p.Snapshot:
        return self.state.journal.snapshot

    @property
    def busy(self) -> bool:
        return self._running is not None

    @property
    def weighted_tokens(self) -> float:
        return self.state.ledger.weighted

    @functools.cached_property
    def tools(self) -> list[GuardedTool]:
        return self.box.tools()

    def subscribe(self, callback: Subscriber) -> Callable[[], None]:
        return self.state.journal.subscribe(callback)

    def replay(self, after_seq: int) -> list[str] | None:
        return self.state.journal.replay(after_seq)

    def warm_up(self) -> None:
        async def load() -> None:
            await connect(self.options.settings(self.snapshot.model))

        self._in_background(load())

    async def submit(self, text: str) -> Submitted:
        """A prompt returns once it is stored, a slash command once it is done."""
        text = self._checked(text)
        if commands.is_command(text):
            return await commands.execute(self, text)
        if self.intercept:
            return Submitted(thread_id=self.intercept(text) or None)
        queued, job = self.busy, self._enqueue(text, None)
        await self.state.journal.flush()
        return Submitted(thread_id=job.thread_id, queued=queued)

    async def run(self, prompt: str, rules: TurnRules | None = None) -> TurnResult:
        return await asyncio.shield(self._enqueue(self._checked(prompt), rules).result)

    async def idle(self) -> None:
        while self._running or self.actions.waiting:
            await (asyncio.shield(self._running.result) if self._running else asyncio.wait(self.actions.waiting))
        await self.state.journal.flush()

    async def abort(self) -> None:
        for callback in list(self.on_abort):
            callback()
        self.clear_queue()
        if (job := self._running) and job.task and not job.task.cancelling():
            job.task.cancel()
        await self.actions.stop()
        if job:
            await asyncio.shield(job.result)
        await self.state.journal.flush()

    def clear_queue(self) -> int:
        jobs, self.queue = self.queue, deque()
        for job in jobs:
            self._emit(p.TurnFinished(thread_id=job.thread_id, outcome="aborted", response=""))
            job.result.set_result(TurnResult(job.thread_id, "aborted"))
        if jobs:
            self._emit(p.StatusChanged(status="running", queued=0))
        return len(jobs)

    async def resolve(self, request_id: str, allow: bool) -> bool:
        return self.actions.approvals.resolve(request_id, allow)

    async def rename(self, title: str) -> None:
        if not (title := " ".join(printable(title).split())[:LONGEST_TITLE]):
            raise HarnessError("The title is empty.")
        self._titled = True
        await self.state.note(TITLE_SOURCE, "manual")
        await self._update(p.SessionUpdated(title=title))

    async def set_model(self, model: str) -> None:
        """From the next turn on."""
        self.options.settings(model := printable(model).strip())
        await self._update(p.SessionUpdated(model=model))

    async def set_max_steps(self, steps: float | None) -> None:
        await self._update(p.SessionUpdated(max_steps=int(steps) if steps and 1 <= steps < math.inf else None))

    def set_mode(self, badge: str) -> None:
        self._emit(p.SessionUpdated(mode=badge))

    def say(self, prompt: str, response: str, failed: bool = False) -> None:
        self.state.journal.say(self.state.next_index(), printable(prompt), printable(response), failed)

    async def diff(self) -> str:
        return await git.diff(self.cwd)

    async def autocomplete(
        self, text: str, cursor: int | None = None, history: Sequence[str] | None = None
    ) -> autocomplete.Completions:
        prompts = [thread.prompt for thread in self.snapshot.threads] if history is None else history
        return await autocomplete.complete(text, cursor, prompts, self.cwd)

    async def refresh_workspace(self) -> None:
        if (workspace := await git.workspace(self.cwd)) != self.snapshot.workspace:
            self._emit(p.WorkspaceChanged(workspace=workspace))

    async def save(self) -> None:
        try:
            await self.state.save()
        except HarnessError as error:
            self.say("/session", f"The session cannot be saved: {error}", failed=True)
            await self.state.journal.flush()

    async def close(self, discard_if_empty: bool = False) -> None:
        if self._closed:
            return
        self._closed = True
        async with contextlib.AsyncExitStack() as finally_:
            finally_.callback(self.state.lock.release)
            finally_.callback(self.box.close)
            if self._owns_shared:
                finally_.push_async_callback(self.shared.close)
            finally_.push_async_callback(self.shared.servers.leave, self.cwd)
            await self.abort()
            for callback in list(self.on_close):
                await callback()
            for chore in self._chores:
                chore.cancel()
            await asyncio.gather(*self._chores, return_exceptions=True)
            await self.save()
        only_commands = all(commands.is_command(thread.prompt) for thread in self.snapshot.threads)
        if discard_if_empty and only_commands and not self.state.history.said:
            await asyncio.to_thread(delete_session, self.options.home, self.id)

    def _checked(self, text: str) -> str:
        if self._closed:
            raise HarnessError("The session is closed.")
        if not 0 < len(text.strip()) <= PROMPT_CHARS:
            raise HarnessError(f"A prompt has from 1 to {PROMPT_CHARS:,} characters.")
        return text.strip().encode(errors="replace").decode()

    async def _update(self, event: p.SessionUpdated) -> None:
        self._emit(event)
        await self.save()

    def _in_background(self, chore: Coroutine[Any, Any, None]) -> None:
        """For work that may fail unseen, since the next turn meets the same fault and tells of it."""
        task = asyncio.create_task(chore)
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)
        task.add_done_callback(lambda done: done.cancelled() or done.exception())

    def _enqueue(self, prompt: str, rules: TurnRules | None) -> Job:
        if len(self.queue) >= MOST_QUEUED:
            raise HarnessError(f"The queue is full: it takes {MOST_QUEUED} prompts.")
        job = Job(prompt, rules, self.state.next_index(), asyncio.get_running_loop().create_future())
        if self._running:
            self.queue.append(job)
            self._emit(p.TurnQueued(thread_id=job.thread_id, index=job.index, prompt=prompt))
            self._emit(p.StatusChanged(status="running", queued=len(self.queue)))
        else:
            self._begin(job)
        return job

    def _begin(self, job: Job) -> None:
        is_first, self._titled, self._running = not self._titled, True, job
        model = self.snapshot.model or self.options.model or ""
        if is_first:
            self._emit(p.SessionUpdated(title=titles.as_title(job.prompt)))
        self._emit(p.TurnBegan(thread_id=job.thread_id, index=job.index, prompt=job.prompt, model=model))
        self._emit(p.StatusChanged(status="running", queued=len(self.queue)))
        job.task = asyncio.create_task(self._work(job, model, is_first))
        self._ending = asyncio.create_task(self._end(job, job.task, model, is_first))

    async def _work(self, job: Job, model: str, is_first: bool) -> None:
        if is_first:
            await self.state.note(TITLE_SOURCE, "prompt")
            await asyncio.shield(self.save())
        if not self.cwd.is_dir():
            raise HarnessError(f"The session's folder {self.cwd} is gone.")
        client = await connect(self.options.settings(model))
        job.turn = MainTurn(self, client, job.thread_id, job.rules or self.rules or TurnRules())
        await job.turn.work(job.prompt, model)

    async def _end(self, job: Job, task: asyncio.Task[None], model: str, is_first: bool) -> None:
        """A task of its own, which no abort cuts short."""
        await asyncio.wait([task])
        result = _result_of(job, task)
        outcome: p.TurnOutcome = result.stop_reason if result.stop_reason in ("aborted", "error") else "completed"
        try:
            with contextlib.suppress(OSError):  # The journal tells of a full disk.
                await give_up_turn(self.state.log, self.state.history)
                await self.state.drop_screenshots()
            self._emit(p.FindingsChanged(findings=self.state.findings))
            self._emit(p.UsageChanged(usage=self.state.ledger.usage(job.turn.context_limit if job.turn else None)))
            self._emit(p.TurnFinished(thread_id=job.thread_id, outcome=outcome, response=result.response))
            await self.refresh_workspace()
            await self.save()
        finally:
            self._running = None
            if self.queue:
                self._begin(self.queue.popleft())
            else:
                self._emit(p.StatusChanged(status="idle" if outcome == "completed" else outcome, queued=0))
            await self.state.journal.flush()
            job.result.set_result(result)
        if is_first and outcome == "completed" and self.can_ask and not self._closed:
            self._in_background(self._retitle(model, job.prompt))

    async def _retitle(self, model: str, prompt: str) -> None:
        await titles.write_title(self.state, self.options, self.spending, model, prompt)
        await self.save()


def _result_of(job: Job, task: asyncio.Task[None]) -> TurnResult:
    result = TurnResult(job.thread_id, "error")
    if turn := job.turn:
        result = TurnResult(job.thread_id, turn.stop_reason, turn.response, turn.error, turn.steps, turn.budget.spent)
    if task.cancelled():
        return replace(result, stop_reason="aborted")
    if isinstance(error := task.exception(), ProviderError | HarnessError | OSError):
        is_over_cost = isinstance(error, Paused) and error.reason == "max_cost"
        result = replace(result, stop_reason="error", error=str(error), is_over_cost=is_over_cost)
    elif error:
        logging.getLogger(__name__).debug("A turn failed", exc_info=error)
        result = replace(result, stop_reason="error", error=f"A fault in morpheus-ray: {error!r}")
    shown = "\n\n".join(filter(None, [result.response, printable(result.error or "")]))
    return replace(result, response=shown)
