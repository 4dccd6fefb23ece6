"""The one loop, steered as a coding agent needs: budgets, loop guards, recovery, compaction and a closing summary."""

from __future__ import annotations

import abc
import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from morpheus_ray.agent.history import History, OpenTurn
from morpheus_ray.agent.session import CUT_OFF, EMPTY, Answer, Limits, Session, Turn, Wanted
from morpheus_ray.events import (
    EventLog,
    Informed,
    ModelReplied,
    Outcome,
    Reminded,
    SessionStarted,
    ToolCall,
    ToolReturned,
    Trimmed,
)
from morpheus_ray.harness import compaction
from morpheus_ray.harness.budget import Budget, weighted
from morpheus_ray.harness.guards import LoopGuard, asks_to_go_on, with_written_calls
from morpheus_ray.harness.options import Options
from morpheus_ray.harness.protocol import StopReason
from morpheus_ray.harness.spending import Spending
from morpheus_ray.harness.tools import Output, printable
from morpheus_ray.providers import ContextOverflowError, Listener, ProviderError, ToolSpec, require_price
from morpheus_ray.toolkit.results import ToolError, ToolResult

if TYPE_CHECKING:
    from morpheus_ray.providers.client import ModelClient
    from morpheus_ray.providers.conversation import Conversation

CONTINUATIONS, NUDGES, CUT_OFF_CALLS = 2, 2, 1
AIM = 0.6
"""The share of the ceiling to which a compaction comes down: each one costs the provider's prompt cache."""
READS = frozenset(["read_file", "list_dir", "grep_code", "outline_code"])
SILENT_OUTPUT = 20
ABOUT_IMAGES = re.compile(r"\(HTTP [45]\d\d: .*(image|vision|multi-?modal)", re.IGNORECASE)

CONTINUE = "Your answer was cut off at the output limit. Go on exactly where it stopped, and repeat nothing."
GO_ON = "Go on without asking: you already have leave to do the task, and risky actions are put to the user anyway."
SUM_UP = "{} Call no more tools. Say briefly what is done, what is not, and what the next step is."
NO_IMAGES = "[Your server refused the images. Do not ask for them again: use numbers and text instead.]"
SAME_READ = "Skipped: nothing has changed since the identical call above, whose result still holds."
SAME_COMMAND = "Skipped: this very command has just succeeded, and its result is above."
LIMITS: dict[StopReason, str] = {
    "token_budget": "The token budget is spent.",
    "context_limit": "The conversation no longer fits into the model's context.",
    "step_limit": "The step limit is reached.",
    "loop_guard": "The last steps repeated themselves without progress.",
    "truncated_tool": "Tool calls were cut off at the output limit.",
}


class Told(Output):
    """A result as plain text."""

    pending: bool = False

    def for_model(self) -> str:
        return self.text


class Steered(Session, abc.ABC):
    """One turn, of the main agent or of a worker."""

    def __init__(
        self, log: EventLog, history: History, client: ModelClient, options: Options, budget: Budget, spending: Spending
    ) -> None:
        super().__init__(log, client, "", (), Limits(), history=history)
        self.budget = budget
        self.context_limit = options.context_of(client.settings, client.context_tokens)
        self.stop_reason: StopReason = "completed"
        self.error: str | None = None
        self.response = ""
        """The text of the answer so far."""
        self.steps = 0
        self.changed_files = False
        self._limiter = spending
        if spending.goal:
            require_price(client.settings.label, client.settings.price)
        self._listener = Listener(self.on_text, self.on_reasoning, options.idle_timeout_s)
        self._specs: list[ToolSpec] = []
        self._guard = LoopGuard()
        self._recoveries = {"continue": CONTINUATIONS, "nudge": NUDGES, "call": CUT_OFF_CALLS}
        self._last_command: tuple[str, str] | None = None
        self._tokens_per_guess = 1.0

    @abc.abstractmethod
    async def instructions(self) -> str: ...

    @abc.abstractmethod
    async def prepare_step(self) -> list[ToolSpec]: ...

    @abc.abstractmethod
    async def use(self, call: ToolCall) -> Output:
        """Raises `ToolError`."""

    def pinned(self) -> str:
        """What a summary must keep besides the requests."""
        return ""

    def on_step(self) -> None:
        self.steps += 1

    def on_text(self, delta: str) -> None:
        self.response += delta

    def on_reasoning(self, delta: str) -> None:
        """A worker's reasoning is not shown."""

    async def on_reply(self, reply: ModelReplied) -> None:
        self.budget.spent += weighted(reply.tokens)

    def narrate(self, text: str) -> None:
        """What was written so far is not the answer."""
        self.response = ""

    async def work(self, prompt: str, model: str) -> None:
        """Leaves the outcome in `stop_reason`, `response` and `error`. Raises `ProviderError`."""
        self._instructions = await self.instructions()
        await self._log.append(SessionStarted(model=model, instructions=self._instructions, tools=()))
        try:
            ended: Turn[ToolResult] = await self.run_turn(prompt)
        except ProviderError as error:
            if self.stop_reason == "completed":
                raise
            self.error = str(error)  # Only the summary is lost.
        else:
            if ended.outcome == "refused":
                self.stop_reason, self.error = "refused", ended.error
            elif ended.outcome == "context_overflow" and self.stop_reason == "completed":
                self.stop_reason = "context_limit"
                self.narrate(f"{LIMITS['context_limit']} Shorten the request, or begin again with /new.")
        self.response = self.response or LIMITS.get(self.stop_reason, "")

    async def _before_step(self, turn: OpenTurn) -> tuple[Outcome, str] | None:
        if self.stop_reason == "completed":
            self._specs = await self.prepare_step()
            if limit := self._limit_reached(turn) or await self._fit():
                self.stop_reason, self._specs = limit, []
                if not turn.steps:
                    return "failed", LIMITS[limit]
                self.narrate(f"{self.response}\n\n{LIMITS[limit]}")
                await self._log.append(Reminded(reason="last_step", text=SUM_UP.format(LIMITS[limit])))
        return None

    def _limit_reached(self, turn: OpenTurn) -> StopReason | None:
        if self._recoveries["call"] < 0:
            return "truncated_tool"
        return "loop_guard" if self._guard.end_step() else self.budget.limit_reached(turn.steps, self.changed_files)

    async def _fit(self) -> StopReason | None:
        ceiling = self.context_limit - (self._client.settings.max_tokens or 0)
        room = ceiling / self._tokens_per_guess - self._preamble()
        return None if compaction.size(self._history.said) <= room or await self._compact(room) else "context_limit"

    async def _make_room(self) -> bool:
        """The provider has refused what seemed to fit."""
        self.steps -= 1
        return await self._compact(compaction.size(self._history.said) * AIM - 1)

    async def _compact(self, room: float) -> bool:
        before = compaction.size(self._history.said)
        if (how := compaction.plan(self._history.said, self._log.records, self.pinned(), AIM * room, room)) is None:
            return False
        await self._log.append(how)
        self._instructions, self._last_command = await self.instructions(), None
        old, new = (round(tokens * self._tokens_per_guess) for tokens in (before, compaction.size(self._history.said)))
        kept = self.response
        self.narrate(f"Compacted the conversation from about {old:,} to {new:,} tokens, keeping the goal and changes.")
        if kept:
            self.on_text(kept)
        return True

    def _preamble(self) -> float:
        return (len(self._instructions) + sum(len(str(spec)) for spec in self._specs)) / compaction.CHARS_PER_TOKEN

    async def _ask(self, answer_type: type[Answer] | None) -> None:
        """Images that the server refuses are dropped, or it would refuse every later request of the session."""
        try:
            await super()._ask(answer_type)
        except ProviderError as error:
            shown = tuple(at for at, event in self._history.said.items() if getattr(event, "images", ()))
            if isinstance(error, ContextOverflowError) or not (shown and ABOUT_IMAGES.search(str(error))):
                raise
            self.steps -= 1
            await self._log.append(Trimmed(images=shown))
            await self._log.append(Informed(text=NO_IMAGES))
            self.narrate(f"The model goes on without seeing the images. {error}")

    async def _request(self, conversation: Conversation, specs: Sequence[ToolSpec]) -> ModelReplied:
        self.on_step()
        earlier, guess = self.response, self._preamble() + compaction.size(self._history.said)
        offered = self._specs
        if not offered and self._client.settings.provider == "bedrock":  # It refuses a history of calls without tools.
            offered = [ToolSpec("none", "Do not call this.", {"type": "object", "properties": {}})]
        reply = await self._client.reply(self._instructions, conversation, offered, self._limiter, self._listener)
        self._tokens_per_guess = max(1.0, reply.tokens.input / guess)
        reply = with_written_calls(reply, self._specs)
        if reply.tool_calls and not self._specs:
            reply = reply.model_copy(update={"tool_calls": (), "message": None})
        await self.on_reply(reply)
        if reply.tool_calls:
            self.narrate(earlier + reply.text)
        return reply

    async def _take_text(
        self, turn: OpenTurn, reply: ModelReplied, wanted: Wanted[Answer] | None
    ) -> Turn[Answer] | None:
        if self.stop_reason != "completed":
            return await self._end(turn, "failed", error=self.stop_reason)
        if reply.finish == "cut_off":
            kind, reminder = "continue", CONTINUE
        elif not self.response.strip():
            kind, reminder = "nudge", EMPTY
        elif asks_to_go_on(reply.text) and self.may_go_on():
            kind, reminder = "nudge", GO_ON
        else:
            return await self._end(turn, "answered")
        if self._recoveries[kind]:
            self._recoveries[kind] -= 1
            if kind == "nudge":
                self.narrate(self.response)
            await self._log.append(Reminded(reason="nudge", text=reminder))
            return None
        if not self.response.strip():
            self.stop_reason, self.error = "error", "The model's replies were empty."
            return await self._end(turn, "invalid_answer", error=self.error)
        if kind == "continue":
            self.on_text("\n\n[The answer was cut off at the output limit.]")
        return await self._end(turn, "answered")

    def may_go_on(self) -> bool:
        """False if a question for leave is one that only the user can answer."""
        return True

    async def _call(self, call: ToolCall, turn: OpenTurn, wanted: Wanted[Answer] | None) -> Told:
        command = (call.tool, canonical(call.arguments))
        if turn.reply and turn.reply.finish == "cut_off" and len(turn.unanswered) == 1:
            self._recoveries["call"] -= 1
            told = Told(ok=False, text=CUT_OFF)
        elif command == self._last_command:
            self._guard.note_repeat()
            return Told(text=SAME_COMMAND)
        else:
            try:
                told = Told(**dict(await self.use(call)))
            except ToolError as error:
                told = Told(ok=False, text=printable(str(error)))
        self._last_command = command if call.tool == "bash" and told.ok and not told.pending else None
        self.changed_files |= told.edit is not None
        # Different actions whose results say nothing are still progress.
        silent = told.ok and (told.pending or told.edit or (call.tool == "bash" and len(told.text) <= SILENT_OUTPUT))
        pictures = hash(tuple(picture.data for picture in told.images))
        self._guard.note(call.tool, f"{told.text}{pictures}{command[1] if silent else ''}", told.ok)
        return Told(text=SAME_READ) if call.tool in READS and told.ok and self._is_in_context(command, told) else told

    def _is_in_context(self, command: tuple[str, str], told: Told) -> bool:
        """The read is done anyway, since only that shows whether something else has changed the file."""
        same: set[str] = set()
        for event in self._history.said.values():
            if isinstance(event, ModelReplied):
                same = {c.id for c in event.tool_calls if c.tool == command[0] and canonical(c.arguments) == command[1]}
            elif isinstance(event, ToolReturned) and event.call_id in same and event.text == told.text:
                return not told.images
        return False


def canonical(arguments: str) -> str:
    try:
        return json.dumps(json.loads(arguments), sort_keys=True)
    except (ValueError, RecursionError):
        return arguments
