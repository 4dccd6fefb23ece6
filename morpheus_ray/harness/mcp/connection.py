"""One MCP server over stdio or HTTP. A connection that has ended is opened again when it is next needed."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import os
import shutil
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from typing import IO, Any

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import CONNECTION_CLOSED, CallToolResult, Implementation, Tool

from morpheus_ray import __version__
from morpheus_ray.harness.keys import child_environment
from morpheus_ray.harness.mcp.settings import ServerSettings
from morpheus_ray.harness.tools.limits import printable
from morpheus_ray.harness.tools.warden import warded
from morpheus_ray.home_paths import expanded
from morpheus_ray.toolkit.results import ToolError

MAX_EVENT_BYTES = 64 * 2**20
MAX_TOOLS = 1000
CLOSING_S = 6.0
STDERR_BYTES_SHOWN = 400
# What the client library says when an HTTP server no longer knows the session, and so has not run the call.
SESSION_GONE = ("Session terminated", "Session not found")


class Connection:
    def __init__(self, name: str, settings: ServerSettings, cwd: Path) -> None:
        self.name, self.settings, self._cwd = name, settings, cwd
        self.tools: list[Tool] = []
        self.problem: str | None = None
        self.was_too_slow = False
        self._client: Client | None = None
        self._holders: set[asyncio.Task[None]] = set()
        self._settled, self._ended = asyncio.Event(), asyncio.Event()
        self._ended.set()
        self._is_closed = False
        # Without a handler the library's tracebacks would be printed over the screen.
        if not (logger := logging.getLogger("mcp")).handlers:
            logger.addHandler(logging.NullHandler())

    @property
    def is_open(self) -> bool:
        return self._client is not None and not self._ended.is_set()

    def start(self) -> None:
        if self._ended.is_set() and not self._is_closed:
            self._client, self._settled, self._ended = None, asyncio.Event(), asyncio.Event()
            holder = asyncio.create_task(self._hold(self._settled, self._ended))
            self._holders.add(holder)
            holder.add_done_callback(self._holders.discard)

    async def open(self) -> None:
        """Returns once it is open or has a `problem`."""
        self.start()
        await self._settled.wait()

    async def call(self, tool: str, arguments: dict[str, Any], *, is_repeat: bool = False) -> CallToolResult:
        await self.open()
        client, ended, seconds = self._client, self._ended, self.settings.timeout_ms / 1000
        if client is None or self._is_closed:
            raise ToolError(f"The MCP server {self.name} is not available: {self.problem or 'it was closed'}")
        try:
            async with asyncio.timeout(seconds):
                return await client.call_tool(tool, arguments)
        except TimeoutError:
            ended.set()  # It may be stuck for good.
            cause = f"gave no answer within {seconds:g} s"
        except MCPError as error:
            if self.settings.url and error.message in SESSION_GONE and not is_repeat:
                ended.set()
                return await self.call(tool, arguments, is_repeat=True)
            if error.code != CONNECTION_CLOSED:
                raise ToolError(printable(f"The MCP server {self.name} refused: {error.message[:2000]}")) from None
            ended.set()
            cause = "closed the connection"
        except Exception as error:  # The library has no common class for a server's faults.
            cause = f"failed ({self._describe(error)})"
        raise ToolError(f"The MCP server {self.name} {cause}. The call may have taken effect: check before repeating.")

    async def close(self) -> None:
        self._is_closed = True
        self._ended.set()
        if self._client is None:
            for holder in self._holders:
                holder.cancel()
        self._settled.set()
        if self._holders:
            _, late = await asyncio.wait(self._holders, timeout=CLOSING_S)
            for holder in late:
                holder.cancel()

    async def _hold(self, settled: asyncio.Event, ended: asyncio.Event) -> None:
        """The library's connection must be entered and left in one task."""
        seconds = self.settings.startup_timeout_ms / 1000
        identity = Implementation(name="morpheus-ray", version=__version__)
        problem = None
        with tempfile.TemporaryFile("w+", errors="replace") as stderr:
            try:
                with anyio.fail_after(seconds) as starting:
                    transport = self._http() if self.settings.url else self._stdio(stderr, settled, ended)
                    async with Client(transport, client_info=identity) as client:
                        self.tools = await _list_tools(client)
                        starting.deadline = float("inf")
                        self._client, self.problem, self.was_too_slow = client, None, False
                        settled.set()
                        await ended.wait()
            except TimeoutError:
                problem, self.was_too_slow = f"it was not ready within {seconds:g} s", True
            except Exception as error:
                problem = self._describe(error)
            finally:
                if problem and not settled.is_set():
                    self.problem = problem + _last_words(stderr)
                ended.set()
                settled.set()

    @contextlib.asynccontextmanager
    async def _stdio(self, stderr: Any, settled: asyncio.Event, ended: asyncio.Event) -> AsyncIterator[Any]:
        settings = self.settings
        env = child_environment(approved=True) | settings.env
        cwd = self._cwd / expanded(settings.cwd or ".")
        program = str(expanded(settings.command)) if settings.command.startswith("~") else settings.command
        if os.name == "nt":  # `npx` is `npx.cmd`.
            program = shutil.which(program, path=env.get("PATH")) or program
        command, *args = warded([program, *settings.args])
        parameters = StdioServerParameters(
            command=command, args=args, env=env, cwd=cwd, encoding_error_handler="replace"
        )
        passed, received = anyio.create_memory_object_stream[SessionMessage | Exception]()

        async def pass_on(messages: Any) -> None:
            """To learn of the server's end when it happens, and not from the next call."""
            with passed, contextlib.suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                async for message in messages:
                    await passed.send(message)
            if settled.is_set():
                ended.set()

        async with stdio_client(parameters, stderr) as (messages, requests), anyio.create_task_group() as group:
            group.start_soon(pass_on, messages)
            with received:
                yield received, requests
            group.cancel_scope.cancel()

    @contextlib.asynccontextmanager
    async def _http(self) -> AsyncIterator[Any]:
        timeout = httpx2.Timeout(self.settings.startup_timeout_ms / 1000, read=None)
        async with (
            await asyncio.to_thread(httpx2.AsyncClient, headers=self.settings.headers, timeout=timeout) as http,
            streamable_http_client(self.settings.url, http_client=http, max_sse_event_size=MAX_EVENT_BYTES) as streams,
        ):
            yield streams

    def _describe(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        text = str(error) or type(error).__name__
        for secret in filter(None, (self.settings.url, *self.settings.headers.values())):
            text = text.replace(secret, "...")
        return printable(text[:400])


async def _list_tools(client: Client) -> list[Tool]:
    if client.server_capabilities.tools is None:
        return []
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor and len(tools) < MAX_TOOLS:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools[:MAX_TOOLS]


def _last_words(stderr: IO[str]) -> str:
    size = os.fstat(stderr.fileno()).st_size
    os.lseek(stderr.fileno(), max(0, size - STDERR_BYTES_SHOWN), os.SEEK_SET)
    words = " ".join(printable(os.read(stderr.fileno(), STDERR_BYTES_SHOWN).decode(errors="replace")).split())
    return f" (it printed: {words})" if words else ""
