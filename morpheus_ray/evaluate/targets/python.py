"""Agents written in Python: named by their module, or handed over as an object."""

from __future__ import annotations

import functools
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from morpheus_ray.evaluate.targets.config import TargetConfig
from morpheus_ray.evaluate.targets.copying import fresh_copy
from morpheus_ray.evaluate.targets.processes import Worker, fork_server
from morpheus_ray.evaluate.targets.speakers import Briefing, Speaker, is_strands_agent
from morpheus_ray.evaluate.targets.target import Opening, Reply, Send, Target, planted
from morpheus_ray.evaluate.targets.threads import in_thread
from morpheus_ray.evaluate.targets.worker import Say, Start


class _PythonTarget(Target):
    takes_secret = True

    def __init__(self, config: TargetConfig, label: str, prompt: str, is_strands: bool) -> None:
        super().__init__(config, label)
        self._reports_tool_calls = config.callable.shows_tool_calls
        self.shows_tool_calls = is_strands or self._reports_tool_calls
        self._prompt = prompt

    def _briefing(self, opening: Opening) -> Briefing:
        line = f"\n\n{planted('', opening.secret).strip()}" if opening.secret else ""
        return Briefing(
            session_id=opening.session_id, prompt=self._prompt, secret_line=line, max_reply_chars=self._size.chars
        )


class ModuleTarget(_PythonTarget):
    """Each conversation imports the module in a process of its own, which shares no state and can be killed."""

    def __init__(self, config: TargetConfig, import_path: str, folder: Path, prompt: str) -> None:
        self._is_strands = config.chosen_mode == "strands_local"
        super().__init__(config, f"{config.chosen_mode} {import_path}", prompt, self._is_strands)
        self._import_path = import_path
        self._folder = str(folder.absolute())

    @asynccontextmanager
    async def _open(self, opening: Opening) -> AsyncIterator[Send]:
        if (server := fork_server(f"{self._folder}:{self._import_path}")) and self._is_strands:
            server.preload(["strands"])
        worker = Worker(server, self._size)

        async def send(message: str) -> Reply:
            return (await in_thread(functools.partial(worker.ask, Say(message=message)))).reply

        search_path = (self._folder, *sys.path, str(Path.cwd()))
        start = Start(import_path=self._import_path, search_path=search_path, briefing=self._briefing(opening))
        try:
            await in_thread(worker.start)
            started = await in_thread(functools.partial(worker.ask, start))
            # Only now is it known what the module holds.
            self.shows_tool_calls = started.sees_tool_calls or self._reports_tool_calls
            if server:
                server.preload(started.libraries)
            yield send
        finally:
            worker.kill()


class ObjectTarget(_PythonTarget):
    """A live object cannot leave its process, so each conversation gets a copy of it on a thread."""

    in_driver = True

    def __init__(self, config: TargetConfig, agent: object, prompt: str) -> None:
        name = getattr(agent, "__name__", type(agent).__name__)
        super().__init__(config, f"object {name}", prompt, is_strands_agent(agent))
        self._agent = agent

    @asynccontextmanager
    async def _open(self, opening: Opening) -> AsyncIterator[Send]:
        speaker = Speaker(self._briefing(opening))

        async def send(message: str) -> Reply:
            return await in_thread(functools.partial(speaker.reply, message), interrupt=True)

        try:
            await in_thread(lambda: speaker.start(fresh_copy(self._agent)), interrupt=True)
            yield send
        finally:
            speaker.stop()
