"""What a process's conversations can share: child processes, and a limiter."""

from __future__ import annotations

import asyncio
import contextlib
import importlib
from pathlib import Path
from typing import TYPE_CHECKING

from morpheus_ray.harness.mcp import McpServers
from morpheus_ray.providers import Limiter

if TYPE_CHECKING:
    from morpheus_ray.actors.local_simulator import LocalSimulator
    from morpheus_ray.harness.modelling import Modelling


class Shared:
    def __init__(self, home: Path, limiter: Limiter | None = None) -> None:
        self.limiter = limiter
        """Only if other processes share it too."""
        self.servers = McpServers(home)
        self._simulator: LocalSimulator | None = None
        self._open = contextlib.AsyncExitStack()

    async def modelling(self, cwd: Path, run_id: str | None) -> Modelling:
        await asyncio.to_thread(importlib.import_module, "morpheus_ray.harness.modelling")
        from morpheus_ray.harness.modelling import LocalSimulator, Modelling

        if self._simulator is None:
            self._simulator = await self._open.enter_async_context(LocalSimulator("builtin"))
        return await asyncio.to_thread(Modelling, cwd, self._simulator, run_id)

    async def close(self) -> None:
        async with self._open:
            await self.servers.close()
        self._simulator = None
