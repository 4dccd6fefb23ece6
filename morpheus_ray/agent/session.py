"""The loop: ask the model, run its tool calls, and repeat until it answers.

The loop keeps no state of its own. It appends to the log and reads `History`, which folds the log,
so a reply is stored before it is acted on, and a turn goes on after a crash from its last event.
"""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from pydantic import BaseModel

from morpheus_ray.agent.history import History, OpenTurn
from morpheus_ray.agent.tools import ANSWER_TOOL, answer_spec, log_result, store_pictures
from morpheus_ray.events import (
    EventLog,
    ModelReplied,
    Outcome,
    Reminded,
    RequestFailed,
    SessionStarted,
    ToolCall,
    ToolReturned,
    TurnEnded,
    TurnStarted,
)
from morpheus_ray.providers import ContextOverflowError, ModelSettings, ProviderError, connect
from morpheus_ray.toolkit.calls import Tool, ToolFunction, parse
from morpheus_ray.toolkit.results import Picture, Refusal, ToolError, ToolResult

if TYPE_CHECKING:
    from morpheus_ray.providers.client import ModelClient

Answer = TypeVar("Answer", bound=BaseModel)

LAST_STEP = "This is your last step in this turn. Give your final answer now."
CUT_OFF = "Your reply was cut off at the output limit. Write less at a time."
EMPTY = "Your reply was empty. Go on with the task, or give your final answer."
NO_ANSWER = f"The turn ends only when you call {ANSWER_TOOL}. Go on with the task, or call it now."
INTERRUPTED = "The turn was interrupted before this call returned."


@dataclass(frozen=True)
class Limits:
    max_steps: int = 100
    """Model replies in one turn."""
    max_repairs: int = 3
    """Further tries after a missing or invalid answer, in one turn."""
    max_images: int = 20
    """Images in one request. The oldest go first."""


@dataclass(frozen=True)
class Turn(Generic[Answer]):
    outcome: Outcome
    text: str
    answer: Answer | None
    error: str | None
    steps: int


class Session:
    def __init__(
        self, log: EventLog, client: ModelClient, instructions: str, tools: Sequence[ToolFunction], limits: Limits
    ) -> None:
        self._log = log
        self._client = client
        self._instructions = instructions
        self._tools = {tool.spec.name: tool for tool in map(Tool, tools)}
        self._limits = limits
        self._history = History(log, client)

    @classmethod
    async def open(
        cls,
        log: EventLog,
        settings: ModelSettings,
        *,
        instructions: str,
        tools: Sequence[ToolFunction] = (),
        limits: Limits | None = None,
    ) -> Session:
        """Start a conversation, or go on with the one in the log."""
        session = cls(log, await connect(settings), instructions, tools, limits or Limits())
        await log.append(SessionStarted(model=settings.label, instructions=instructions, tools=tuple(session._tools)))
        return session

    async def run_turn(
        self, prompt: str, *, answer_type: type[Answer] | None = None, images: Sequence[Picture] = ()
    ) -> Turn[Answer]:
        """Run until the model answers, in text or as an `answer_type`. Gives up on any turn that is still open."""
        if turn := self._history.turn:
            for call in list(turn.unanswered):
                refusal = Refusal(error=INTERRUPTED).model_dump_json()
                await self._log.append(ToolReturned(call_id=call.id, tool=call.tool, ok=False, text=refusal))
            await self._log.append(TurnEnded(outcome="interrupted"))
        await self._log.append(TurnStarted(text=prompt, images=await store_pictures(self._log, images)))
        return await self.finish_turn(answer_type=answer_type)

    async def finish_turn(self, *, answer_type: type[Answer] | None = None) -> Turn[Answer]:
        """Go on with the open turn. No stored reply is asked for again, and no stored result computed again."""
        if (turn := self._history.turn) is None:
            raise RuntimeError("There is no open turn to finish.")
        while True:
            if turn.unanswered:
                call = turn.unanswered[0]
                with contextlib.suppress(ToolError):  # It is in the log, where the model will read it.
                    await log_result(self._log, call.tool, self._call(call, turn, answer_type), call_id=call.id)
            elif answer_type and turn.answer is not None:
                return await self._end(turn, "answered", answer=parse(answer_type, turn.answer))
            elif turn.reply and turn.reply.finish == "refused":
                return await self._end(turn, "refused", error="The provider declined to answer.")
            elif turn.reply and not turn.reply.tool_calls:
                try:
                    return await self._end(turn, "answered", answer=_answer_in_text(turn.reply, answer_type))
                except ToolError as problem:
                    await self._log.append(Reminded(reason="repair", text=str(problem)))
            elif turn.repairs > self._limits.max_repairs:
                error = f"No valid answer in {turn.repairs} tries. The model was last told: {turn.last_problem}"
                return await self._end(turn, "invalid_answer", error=error)
            elif turn.steps >= self._limits.max_steps:
                return await self._end(turn, "step_limit", error=f"No answer within {turn.steps} steps.")
            elif turn.steps and turn.steps + 1 == self._limits.max_steps and not turn.told_of_last_step:
                await self._log.append(Reminded(reason="last_step", text=LAST_STEP))
            else:
                try:
                    await self._ask(answer_type)
                except ContextOverflowError as overflow:
                    if (trimmed := self._history.older_results()) is None:
                        return await self._end(turn, "context_overflow", error=str(overflow))
                    await self._log.append(trimmed)

    async def _ask(self, answer_type: type[Answer] | None) -> None:
        if trimmed := self._history.surplus_images(self._limits.max_images):
            await self._log.append(trimmed)
        specs = [tool.spec for tool in self._tools.values()] + ([answer_spec(answer_type)] if answer_type else [])
        try:
            reply = await self._client.reply(self._instructions, await self._history.conversation(), specs)
        except ProviderError as error:
            await self._log.append(RequestFailed(text=str(error), fatal=error.fatal))
            raise
        await self._log.append(reply)

    async def _call(self, call: ToolCall, turn: OpenTurn, answer_type: type[Answer] | None) -> ToolResult:
        # Half of a call's arguments can still be valid JSON, such as the first half of a file.
        if turn.reply and turn.reply.finish == "cut_off" and len(turn.unanswered) == 1:
            raise ToolError(CUT_OFF)
        if answer_type and call.tool == ANSWER_TOOL:
            parse(answer_type, call.arguments)
            return ToolResult()
        if call.tool not in self._tools:
            raise ToolError(f"There is no tool {call.tool!r}. The tools are: {', '.join(self._tools)}.")
        return await self._tools[call.tool](call.arguments)

    async def _end(
        self, turn: OpenTurn, outcome: Outcome, *, answer: Answer | None = None, error: str | None = None
    ) -> Turn[Answer]:
        text = turn.reply.text if turn.reply else ""
        stored = answer.model_dump(mode="json", by_alias=True) if answer else None
        await self._log.append(TurnEnded(outcome=outcome, text=text, answer=stored, error=error))
        return Turn(outcome, text, answer, error, turn.steps)


def _answer_in_text(reply: ModelReplied, answer_type: type[Answer] | None) -> Answer | None:
    """Accept a reply without tool calls, or raise a `ToolError` with what to tell the model."""
    if reply.finish == "cut_off":
        raise ToolError(CUT_OFF)
    if not reply.text.strip():
        raise ToolError(EMPTY)
    if answer_type is None:
        return None
    start, end = reply.text.find("{"), reply.text.rfind("}")
    if not 0 <= start < end:
        raise ToolError(NO_ANSWER)
    try:  # Models often write the answer out, in a fence or not, instead of calling the tool.
        return parse(answer_type, reply.text[start : end + 1])
    except ToolError as problem:
        raise ToolError(f"{NO_ANSWER} The JSON in your reply is not a valid answer: {problem}") from None
