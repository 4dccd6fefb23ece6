"""Drives a conversation towards a goal. Background jobs and `/autopilot` both use it."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from morpheus_ray.harness.autopilot import prompts
from morpheus_ray.harness.autopilot.checking import failure_of
from morpheus_ray.harness.autopilot.goal import Reading, Record, State
from morpheus_ray.harness.autopilot.jobs import Job
from morpheus_ray.harness.budget import TurnRules
from morpheus_ray.harness.errors import HarnessError
from morpheus_ray.harness.options import Options
from morpheus_ray.harness.protocol import Event
from morpheus_ray.power import Lease
from morpheus_ray.power.durations import format_duration
from morpheus_ray.power.places import can_sleep
from morpheus_ray.providers import LocalLimiter, Paused
from morpheus_ray.results.files import write_text

if TYPE_CHECKING:
    from morpheus_ray.harness.conversation import Conversation

WATCH_EVERY_S = 0.25
SAVE_EVERY_S = 5.0
"""So much of the clock is lost in a crash. No step or token is."""
OUTAGE_PAUSES_S = (15.0, 60.0, 300.0, 900.0)
BADGE = "autopilot"


@dataclass(frozen=True)
class Ending:
    state: State
    reason: str


STOPPED = Ending("stopped", "It was stopped.")
INTERRUPTED = Ending("interrupted", "Its process or conversation was closed.")


def options_in_use(conversation: Conversation) -> Options:
    """Without the limit on cost of `chat` or `serve`, which each later process would take for a fresh budget."""
    return replace(conversation.options, model=conversation.snapshot.model or None, max_cost=None)


class Pilot:
    """The caller holds the job's lock."""

    def __init__(self, conversation: Conversation, job: Job, record: Record) -> None:
        self.job, self.record = job, record
        self.lease = Lease(f"autopilot {job.id}")
        self._conversation = conversation
        self._ending: asyncio.Future[Ending] = asyncio.get_running_loop().create_future()
        self._began = time.monotonic() - record.used.seconds
        self._response = ""
        self._badge = ""
        self._carried_over = list(record.queued)
        self._pauses: Iterator[float] = iter(())
        """None are granted until the model has answered once: before that, an error is likely a wrong key or name."""
        if record.origin is None:
            now, used = self._reading(), record.used
            record.origin = Reading(
                steps=now.steps - used.steps, tokens=now.tokens - used.tokens, cost_usd=now.cost_usd - used.cost_usd
            )

    def end(self, ending: Ending) -> None:
        """The first cause counts. No turn that starts from now on has full access."""
        if not self._ending.done():
            self._conversation.rules = None
            self.record.queued = () if ending.state == "stopped" else self._queued()
            self._ending.set_result(ending)

    async def fly(self) -> Record:
        conversation = self._conversation
        with self._in_charge():
            work, watch = tasks = [asyncio.create_task(each) for each in (self._work(), self._watch())]
            try:
                await asyncio.wait([work, watch, self._ending], return_when=asyncio.FIRST_COMPLETED)
                for task in filter(asyncio.Task.done, tasks):
                    self.end(Ending("failed", str(error)) if (error := task.exception()) else task.result())
            finally:
                self.end(INTERRUPTED)
                for task in tasks:
                    task.cancel()
                if conversation.busy:
                    await conversation.abort()
                await asyncio.gather(*tasks, return_exceptions=True)
                await conversation.idle()
                self._conclude(self._ending.result())
        return self.record

    @contextmanager
    def _in_charge(self) -> Iterator[None]:
        conversation = self._conversation

        def on_abort() -> None:
            self.end(STOPPED)

        with ExitStack() as stack:
            # Unbuffered, and without a complaint: this copy is for `tail -f`, and the session's log is the record.
            events = stack.enter_context((self.job.folder / "events.jsonl").open("ab", buffering=0))

            def copy(event: Event) -> None:
                with suppress(OSError):
                    events.write(event.wire_json().encode() + b"\n")

            stack.callback(conversation.subscribe(copy))
            if self.record.goal.keep_awake != "no":
                stack.enter_context(self.lease)
            conversation.on_abort.append(on_abort)
            stack.callback(conversation.on_abort.remove, on_abort)
            stack.callback(conversation.set_mode, "")
            self._take_stock()
            if max_cost := self.record.limits.max_cost:
                conversation.spending.goal = LocalLimiter(max_cost_usd=max_cost, spent_usd=self.record.used.cost_usd)
                stack.callback(setattr, conversation.spending, "goal", None)
            yield

    async def _work(self) -> Ending:
        record = self.record
        if record.goal.keep_awake != "no":
            await asyncio.to_thread(self.lease.answered.wait)
        if record.goal.keep_awake == "closed lid" and can_sleep() and not self.lease.protection.lid:
            raise HarnessError(f"--closed-lid: the system has not confirmed it. {self.lease.protection.note}")
        record.state, record.reason = "running", ""
        while not (spent := record.spent_limit()):
            try:
                await self._conversation.spending.charge(0)  # so that no cycle is counted which cannot begin
            except Paused as paused:
                return Ending("limit", str(paused))
            ending = await self._cycle()
            self._checkpoint()
            if ending:
                if ending.state in ("completed", "blocked"):
                    await self._conversation.idle()  # A prompt may have come in while the command ran.
                return ending
        return Ending("limit", spent)

    async def _cycle(self) -> Ending | None:
        record, conversation = self.record, self._conversation
        was_interrupted = record.cycle_began_at_step is not None
        if record.steps_left_in_cycle() <= 0:
            record.used.cycles += 1
            record.cycle_began_at_step = record.used.steps
        self._save()
        prompt = prompts.cycle_prompt(record, was_interrupted=was_interrupted)
        turn = await conversation.run(prompt, self._rules(record.steps_left_in_cycle()))
        if turn.response and turn.stop_reason != "error":
            self._response = turn.response
        if turn.is_over_cost:
            return Ending("limit", turn.error or "")
        if turn.weighted_tokens or turn.stop_reason != "error":
            self._pauses = iter(OUTAGE_PAUSES_S)
        if turn.stop_reason == "error" and (pause := next(self._pauses, None)) is not None:
            record.reason = f"It waits {format_duration(pause)} after an error: {turn.error}"
            conversation.say("/autopilot", f"Autopilot tries again in {format_duration(pause)}.")
            await asyncio.sleep(pause)
            record.reason = ""
            return None
        match turn.stop_reason:
            case "aborted":
                return STOPPED
            case "error":
                return Ending("failed", turn.error or "The model could not be reached.")
            case "refused":
                return Ending("failed", "The model refused.")
        while self._carried_over:
            await conversation.submit(self._carried_over.pop(0))
        await conversation.idle()  # What was queued meanwhile belongs to the goal.
        if until := record.goal.until:
            record.failed_check = await failure_of(until, conversation.tools)
        record.cycle_began_at_step = None
        if until and not record.failed_check:
            return Ending("completed", "The --until command passed.")
        if turn.stop_reason == "token_budget":
            return Ending("limit", record.out_of("max_tokens"))
        if turn.stop_reason == "completed" and prompts.is_blocked(turn.response):
            return Ending("blocked", "It lacks something that only you can give.")
        if turn.stop_reason == "completed" and not until:
            return Ending("completed", "The model says that the goal is met.")
        return None

    async def _watch(self) -> Ending:
        saved = time.monotonic()
        while not self.job.stop_file.exists():
            before = self._news()
            self._take_stock()
            if self.record.used.seconds >= self.record.limits.hours * 3600:
                return Ending("limit", self.record.out_of("hours"))
            if before != self._news() or time.monotonic() - saved >= SAVE_EVERY_S:
                saved = time.monotonic()
                self._save()
            await asyncio.sleep(WATCH_EVERY_S)
        return STOPPED

    def _news(self) -> object:
        """What is saved as soon as it changes."""
        return self.record.power, self.record.used.tokens, self.record.queued

    def _queued(self) -> tuple[str, ...]:
        """A cycle may be in the queue too, and has rules of its own."""
        return (*self._carried_over, *(job.prompt for job in self._conversation.queue if job.rules is None))

    def _rules(self, max_steps: int) -> TurnRules:
        return TurnRules(
            max_steps=max_steps,
            token_budget=max(1, int(self.record.limits.max_tokens - self.record.used.tokens)),
            full_access=True,
            instructions=prompts.instructions(self.record.goal),
            unattended=True,
        )

    def _reading(self) -> Reading:
        steps = sum(thread.step_count for thread in self._conversation.snapshot.threads)
        cost_usd = self._conversation.state.ledger.known_cost_usd
        return Reading(steps=steps, tokens=self._conversation.weighted_tokens, cost_usd=cost_usd)

    def _take_stock(self) -> None:
        record, now, protection = self.record, self._reading(), self.lease.protection
        if origin := record.origin:
            record.used.steps, record.used.tokens = now.steps - origin.steps, now.tokens - origin.tokens
            record.used.cost_usd = now.cost_usd - origin.cost_usd
        record.used.seconds = time.monotonic() - self._began
        is_news = self.lease.answered.is_set() and can_sleep() and not self._ending.done()
        record.power = str(protection) if is_news else ""
        if not self._ending.done():
            self._conversation.rules = self._rules(record.limits.max_steps)
            record.queued = self._queued()
        if (badge := " · ".join(filter(None, [BADGE, protection.label]))) != self._badge:
            self._badge = badge
            self._conversation.set_mode(badge)

    def _save(self) -> None:
        self._take_stock()
        self.record.options = options_in_use(self._conversation)
        self.job.save(self.record)

    def _checkpoint(self) -> None:
        write_text(self.job.folder / "conversation.json", self._conversation.snapshot.wire_json())
        self._save()

    def _conclude(self, ending: Ending) -> None:
        record = self.record
        self._take_stock()
        record.state, record.reason = ending.state, ending.reason
        record.origin = record.owner = None
        if self._response:
            write_text(self.job.result_file, self._response + "\n")
        self._checkpoint()
