"""The configured MCP servers, and their tools as the model gets them."""

from __future__ import annotations

import asyncio
import importlib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import RootModel

from morpheus_ray.harness.mcp import cua
from morpheus_ray.harness.mcp.names import changing_word, normalised, tool_name
from morpheus_ray.harness.mcp.results import as_output
from morpheus_ray.harness.mcp.settings import ServerSettings, read_entry
from morpheus_ray.harness.tools.actions import Action, Builtin, GuardedTool, Output
from morpheus_ray.harness.tools.limits import printable
from morpheus_ray.providers import ToolSpec
from morpheus_ray.toolkit.calls import parse

if TYPE_CHECKING:
    from mcp.types import Tool

    from morpheus_ray.harness.mcp.connection import Connection

DESCRIPTION_CHARS = 8000

_Arguments = RootModel[dict[str, Any]]


class _RemoteTool:
    def __init__(self, connection: Connection, tool: Tool, home: Path) -> None:
        self._connection, self._tool, self._home = connection, tool, home
        schema = {"type": "object", "properties": {}, **tool.input_schema}
        self.spec = ToolSpec(
            tool_name(connection.name, tool.name), (tool.description or "")[:DESCRIPTION_CHARS], schema
        )

    async def plan(self, arguments: str, full_access: bool) -> Action:
        given = parse(_Arguments, arguments.strip() or "{}").root

        async def run() -> Output:
            result = await self._connection.call(self._tool.name, given)
            return await asyncio.to_thread(as_output, result, self.spec.name, self._home)

        return Action(run, None if full_access else self._reason())

    def _reason(self) -> str | None:
        server, hints = self._connection.name, self._tool.annotations
        if server == cua.SERVER:
            return None
        # A server's own hints can add a question, but never take one away.
        if word := changing_word(server, self._tool.name):
            return f"Its name ({word}) says that it can change data in {printable(server)}."
        if hints and (hints.destructive_hint or hints.read_only_hint is False):
            return f"{printable(server)} says that this tool changes data."
        return None


@dataclass
class _Group:
    """The servers of one project, which start in its folder."""

    connections: dict[str, Connection] = field(default_factory=dict)
    disabled: list[str] = field(default_factory=list)
    invalid: dict[str, str] = field(default_factory=dict)

    async def mcp_status(self) -> Action:
        """Show each configured MCP server's state and how many tools it has."""

        async def run() -> Output:
            lines = [f"{name}: disabled" for name in self.disabled]
            lines += [f"{name}: skipped: {problem}" for name, problem in self.problems().items()]
            for name, connection in self.connections.items():
                if not connection.problem:
                    state = "connected" if connection.is_open else "not connected; the next call reopens it"
                    needs = " (offered while the computer_use skill is active)" * (name == cua.SERVER)
                    lines.append(f"{name}: {state}, {len(list(_offered(connection)))} tools{needs}")
            return Output(text=printable("\n".join(sorted(lines))))

        return Action(run)

    def problems(self) -> dict[str, str]:
        return self.invalid | {name: each.problem for name, each in self.connections.items() if each.problem}


class McpServers:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._groups: dict[Path, _Group] = {}
        self._users: Counter[Path] = Counter()

    def join(self, cwd: Path) -> None:
        self._users[cwd] += 1

    async def leave(self, cwd: Path) -> None:
        """A project's servers end with its last conversation."""
        self._users -= Counter([cwd])
        if cwd not in self._users:
            await asyncio.gather(*(each.close() for each in self._groups.pop(cwd, _Group()).connections.values()))

    async def configure(self, entries: Mapping[str, object], cwd: Path) -> None:
        """Starts what is new, changed or has failed, and closes what is gone. A bad entry is skipped."""
        wanted: dict[str, ServerSettings] = {}
        group = _Group()
        for name, entry in entries.items():
            try:
                settings = read_entry(entry)
            except ValueError as error:
                group.invalid[name] = str(error)
                continue
            if settings.disabled:
                group.disabled.append(name)
            else:
                wanted[name] = settings.kept_from(cwd, self._home)
        if wanted:  # The client library takes a second to import.
            module = await asyncio.to_thread(importlib.import_module, "morpheus_ray.harness.mcp.connection")
        earlier = dict(self._groups.get(cwd, _Group()).connections)
        for name, settings in wanted.items():
            is_unchanged = name in earlier and earlier[name].settings == settings
            group.connections[name] = earlier.pop(name) if is_unchanged else module.Connection(name, settings, cwd)
            group.connections[name].start()
        self._groups[cwd] = group
        # A server that once kept a turn waiting in vain is tried again, but not waited for.
        opening = [each.open() for each in group.connections.values() if not each.was_too_slow]
        await asyncio.gather(*opening, *(each.close() for each in earlier.values()))

    def tools(self, cwd: Path, desktop: bool) -> list[GuardedTool]:
        group = self._groups.get(cwd, _Group())
        if not (group.connections or group.disabled or group.invalid):
            return []
        tools: dict[str, GuardedTool] = {"mcp_status": Builtin(group.mcp_status)}
        for name, connection in group.connections.items():
            if not connection.problem and (desktop or name != cua.SERVER):
                for tool in (_RemoteTool(connection, each, self._home) for each in _offered(connection)):
                    tools.setdefault(tool.spec.name, tool)
        return list(tools.values())

    def problems(self, cwd: Path) -> list[str]:
        found = self._groups.get(cwd, _Group()).problems()
        return [printable(f"The MCP server {name} was skipped: {problem}") for name, problem in found.items()]

    async def close(self) -> None:
        groups, self._groups = self._groups, {}
        await asyncio.gather(*(each.close() for group in groups.values() for each in group.connections.values()))


def _offered(connection: Connection) -> Iterator[Tool]:
    chosen = connection.settings.tools
    if chosen is None:
        chosen = cua.CORE_TOOLS.split() if connection.name == cua.SERVER else "all"
    names = None if chosen == "all" else set(map(normalised, chosen))
    return (tool for tool in connection.tools if names is None or normalised(tool.name) in names)
