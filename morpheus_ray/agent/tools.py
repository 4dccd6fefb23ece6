"""Plain typed functions as tools: their schemas, their arguments, and their results as events."""

from __future__ import annotations

import functools
import inspect
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, ParamSpec, TypeVar, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from pydantic_core import to_json

from morpheus_ray.events import Blob, EventLog, ToolReturned
from morpheus_ray.providers import ToolSpec
from morpheus_ray.toolkit.results import Picture, Refusal, ToolError, ToolResult

ANSWER_TOOL = "final_answer"
PROBLEMS_SHOWN = 10

ToolFunction = Callable[..., Awaitable[ToolResult]]
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result", bound=ToolResult)
Parsed = TypeVar("Parsed", bound=BaseModel)


class Tool:
    """The function's name, docstring and annotations are all that the model is told."""

    def __init__(self, function: ToolFunction) -> None:
        self._function = function
        self._arguments, self.spec = _describe(getattr(function, "__func__", function), inspect.ismethod(function))

    async def __call__(self, arguments: str) -> ToolResult:
        return await self._function(**dict(parse(self._arguments, arguments)))


@functools.lru_cache(maxsize=256)
def _describe(function: ToolFunction, is_method: bool) -> tuple[type[BaseModel], ToolSpec]:
    hints = get_type_hints(function, include_extras=True)
    parameters = list(inspect.signature(function).parameters.values())[is_method:]
    fields: dict[str, Any] = {p.name: (hints[p.name], ... if p.default is p.empty else p.default) for p in parameters}
    arguments = create_model(function.__name__, __config__=ConfigDict(extra="forbid"), **fields)
    return arguments, ToolSpec(function.__name__, inspect.getdoc(function) or "", arguments.model_json_schema())


@functools.lru_cache(maxsize=256)
def answer_spec(answer_type: type[BaseModel]) -> ToolSpec:
    """A structured answer is handed in as a tool call, the one form that every provider has beside other tools."""
    description = "Hand in your final answer, which ends the turn. Call it alone, once the work is done."
    return ToolSpec(ANSWER_TOOL, description, answer_type.model_json_schema())


def parse(shape: type[Parsed], text: str) -> Parsed:
    """Raises a `ToolError` that names each wrong field."""
    try:
        return shape.model_validate_json(text)
    except ValidationError as error:
        problems = [f"{'.'.join(map(str, e['loc'])) or 'arguments'}: {e['msg']}" for e in error.errors()]
        raise ToolError("; ".join(problems[:PROBLEMS_SHOWN])) from None


async def store_pictures(log: EventLog, pictures: Sequence[Picture]) -> tuple[Blob, ...]:
    return tuple([await log.put_blob(p.data, media_type=p.media_type, name=p.name) for p in pictures])


async def log_result(
    log: EventLog, tool: str, work: Awaitable[Result], *, call_id: str | None = None, arguments: str | None = None
) -> Result:
    """Await a tool's work and log its result, or its refusal, which is raised again."""
    started = time.monotonic()

    async def record(result: ToolResult) -> None:
        returned = ToolReturned(
            call_id=call_id,
            tool=tool,
            arguments=arguments,
            ok=result.ok,
            text=result.model_dump_json(),
            duration_s=time.monotonic() - started,
            images=await store_pictures(log, result.images),
        )
        await log.append(returned)

    try:
        result = await work
    except ToolError as error:
        await record(Refusal(error=str(error)))
        raise
    await record(result)
    return result


async def logged_call(
    log: EventLog, function: Callable[Arguments, Awaitable[Result]], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    """Call a tool on the host's behalf, so that it shows in the log but in no model's conversation."""
    arguments = to_json(inspect.signature(function).bind(*args, **kwargs).arguments, fallback=str).decode()
    return await log_result(log, function.__name__, function(*args, **kwargs), arguments=arguments)
