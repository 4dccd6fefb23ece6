"""A typed async function as a tool: its schema, and its arguments from JSON."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from morpheus_ray.providers import ToolSpec
from morpheus_ray.toolkit.results import ToolError, ToolResult

PROBLEMS_SHOWN = 10

ToolFunction = Callable[..., Awaitable[ToolResult]]
Parsed = TypeVar("Parsed", bound=BaseModel)


class Tool:
    """The function's name, docstring and annotations are all that a model is told."""

    def __init__(self, function: ToolFunction) -> None:
        self._function = function
        self._arguments, self.spec = _describe(getattr(function, "__func__", function), inspect.ismethod(function))

    def parse(self, arguments: str) -> dict[str, Any]:
        try:
            return dict(parse(self._arguments, arguments))
        except ToolError as error:
            raise ToolError(f"{error}. {self.spec.name} takes: {', '.join(self._arguments.model_fields)}.") from None

    async def __call__(self, arguments: str) -> ToolResult:
        return await self._function(**self.parse(arguments))


@functools.lru_cache(maxsize=256)
def _describe(function: ToolFunction, is_method: bool) -> tuple[type[BaseModel], ToolSpec]:
    hints = get_type_hints(function, include_extras=True)
    parameters = list(inspect.signature(function).parameters.values())[is_method:]
    fields: dict[str, Any] = {p.name: (hints[p.name], ... if p.default is p.empty else p.default) for p in parameters}
    arguments = create_model(function.__name__, __config__=ConfigDict(extra="forbid"), **fields)
    schema = arguments.model_json_schema()
    for described in (schema, *schema["properties"].values()):
        described.pop("title", None)  # It repeats the name, in every request.
    return arguments, ToolSpec(function.__name__, inspect.getdoc(function) or "", schema)


def parse(shape: type[Parsed], text: str) -> Parsed:
    """Raises a `ToolError` that names each wrong field."""
    try:
        return shape.model_validate_json(text)
    except ValidationError as error:
        problems = [f"{'.'.join(map(str, e['loc']))[:80] or 'arguments'}: {e['msg']}" for e in error.errors()]
        raise ToolError("; ".join(problems[:PROBLEMS_SHOWN])) from None
