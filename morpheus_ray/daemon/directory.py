"""Which actor has which session open, and who watches it."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import logging
import time
from collections import Counter
from collections.abc import Coroutine
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from morpheus_ray.actors.residences import Residence, ResidenceLost
from morpheus_ray.daemon import requests as r
from morpheus_ray.daemon.connection import Connection
from morpheus_ray.daemon.host import STOPPING, Answer, Host, Keys, Order, Published, Release, Shutdown
from morpheus_ray.daemon.rpc import INTERNAL, RpcError, event_frame
from morpheus_ray.harness.options import Options
from morpheus_ray.harness.protocol import ListItem
from morpheus_ray.harness.sessions import SessionFiles
from morpheus_ray.harness.tools import printable
from morpheus_ray.providers import Limiter

SESSIONS_PER_HOST, OPEN_SESSIONS = 100, 1000
IDLE_S = 60.0
HOST_DIED = "The session's process died. The session comes back from disk, with its turn aborted."

Home = Residence[Order, Answer]
log = logging.getLogger(__name__)


@dataclass
class _Watch:
    """One client's subscription. Until it is known where that starts, events are held."""

    client: Connection
    seq: int = 0
    held: list[tuple[int, bytes]] | None = field(default_factory=list)

    def show(self, seq: int, frame: bytes) -> None:
        if self.held is not None:
            self.held.append((seq, frame))
        elif seq > self.seq:
            self.seq = seq
            self.client.send_event(frame)

    def start_after(self, seq: int) -> None:
        held, self.held, self.seq = self.held, None, seq
        for event in held or ():
            self.show(*event)


@dataclass
class _Seat:
    home: Home
    watches: dict[Connection, _Watch] = field(default_factory=dict)
    requests: int = 0
    used: float = field(default_factory=time.monotonic)


class Directory:
    def __init__(self, options: Options, limiter: Limiter | None, environment: dict[str, str], cwd: Path) -> None:
        self.failure: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        """Set when no actor is left and none can be started."""
        self._options, self._environment, self._cwd = options, environment, cwd
        self._limiter = limiter
        self._homes: list[Home] = []
        self._seats: dict[str, _Seat] = {}
        self._numbers = itertools.count(1)
        self._chores: set[asyncio.Task[object]] = set()
        self._is_stopping = False
        self._new_home()
        self._in_background(self._keep_tidy())

    async def ask(self, request: r.Create | r.AboutSession) -> Answer:
        """Raises what the session answered, if that is an error."""
        key = request.session_id if isinstance(request, r.AboutSession) else f"new {next(self._numbers)}"
        return await self._ask(key, await self._seat(key, request), request)

    async def subscribe(self, client: Connection, request: r.Subscribe) -> str:
        answer, watch = await self._watch(client, request)
        asyncio.get_running_loop().call_soon(watch.start_after, answer.seq)  # By then the reply is queued.
        return str(answer.outcome) if answer.missed is None else f'{{"events":[{",".join(answer.missed)}]}}'

    def unsubscribe(self, client: Connection, session_id: str | None = None) -> None:
        """Without an id, from all."""
        for seat in self._seats.values() if session_id is None else filter(None, [self._seats.get(session_id)]):
            if seat.watches.pop(client, None):
                seat.used = time.monotonic()

    async def live(self) -> list[ListItem]:
        return [item for answer in await self._ask_all(r.ListSessions()) for item in answer.listed]

    async def close(self) -> None:
        """Aborts the turns, saves the sessions and ends the MCP servers. The last events still reach the clients."""
        self._is_stopping = True
        for chore in self._chores:
            chore.cancel()
        await self._ask_all(Shutdown())

    async def _ask_all(self, request: Order) -> list[Answer]:
        answers = await asyncio.gather(*(home.ask(request) for home in self._homes), return_exceptions=True)
        return [answer for answer in answers if isinstance(answer, Answer)]

    async def _ask(self, key: str, seat: _Seat, request: r.Request) -> Answer:
        seat.requests += 1
        try:
            answer = await seat.home.ask(request)
        except ResidenceLost:
            raise RpcError(INTERNAL, HOST_DIED) from None
        finally:
            seat.requests, seat.used = seat.requests - 1, time.monotonic()
        if answer.open_id != key and not seat.requests and self._seats.get(key) is seat:
            del self._seats[key]
            if answer.open_id:
                self._seats[answer.open_id] = seat
        if isinstance(answer.outcome, RpcError):
            raise answer.outcome
        return answer

    async def _watch(self, client: Connection, request: r.Subscribe) -> tuple[Answer, _Watch]:
        seat, watch = await self._seat(request.session_id, request), _Watch(client)
        if client.is_open:
            seat.watches[client] = watch
        try:
            return await self._ask(request.session_id, seat, request), watch
        except RpcError:
            if seat.watches.get(client) is watch:
                del seat.watches[client]
            raise

    async def _seat(self, key: str, request: r.Request) -> _Seat:
        """It waits only when the daemon is full."""
        if isinstance(request, r.AboutSession):
            SessionFiles(self._options.home, key)  # Refuses what is no id.
        if self._is_full_for(key, request):
            await self._release_idle(0)
        if self._is_full_for(key, request):
            raise RpcError(INTERNAL, f"{OPEN_SESSIONS} sessions are running or watched, which is the limit.")
        if self._is_stopping:
            raise RpcError(INTERNAL, STOPPING)
        if key not in self._seats:
            load = Counter(seat.home for seat in self._seats.values())
            roomy = [home for home in self._homes if load[home] < SESSIONS_PER_HOST]
            self._seats[key] = _Seat(roomy[0] if roomy else self._new_home())
        return self._seats[key]

    def _is_full_for(self, key: str, request: r.Request) -> bool:
        return key not in self._seats and len(self._seats) >= OPEN_SESSIONS and not isinstance(request, r.Delete)

    def _new_home(self) -> Home:
        name, make = f"chat-host-{next(self._numbers)}", partial(Host, self._options, self._limiter)
        self._homes.append(Residence(name, make, self._environment, self._cwd, self._on_news, self._on_loss))
        return self._homes[-1]

    def _on_news(self, news: Published | Keys) -> None:
        if isinstance(news, Keys):
            news.adopt()
            self._environment |= news.variables
            self._in_background(self._ask_all(news))
            return
        if log.isEnabledFor(logging.DEBUG):
            log.debug("%s", printable(news.event))
        if (seat := self._seats.get(news.session_id)) and seat.watches:
            frame = event_frame(news.event)
            for watch in seat.watches.values():
                watch.show(news.seq, frame)

    def _on_loss(self, home: Home, cause: str) -> None:
        self._homes = [each for each in self._homes if each is not home]
        lost = {key: self._seats.pop(key) for key, seat in list(self._seats.items()) if seat.home is home}
        if self._is_stopping:
            return
        if not home.has_started and not self._homes and not self.failure.done():
            self.failure.set_result(f"Ray starts no process for the sessions: {cause}")
        log.warning("A process with %d open sessions died. They come back from disk.", len(lost))
        for session_id, seat in lost.items():
            for watch in seat.watches.values():
                if watch.held is None:  # The others get an error for their request.
                    self._in_background(self._restore(session_id, watch))

    async def _restore(self, session_id: str, old: _Watch) -> None:
        with contextlib.suppress(RpcError):
            answer, watch = await self._watch(old.client, r.Subscribe(session_id=session_id, after_seq=old.seq))
            if answer.missed is not None:
                if (seat := self._seats.get(session_id)) and seat.watches.get(old.client) is watch:
                    for event in answer.missed:
                        old.client.send_event(event_frame(event))
                    watch.start_after(answer.seq)
                return
        old.client.cut_off()  # It subscribes anew when it is back, and then gets a snapshot or the error.

    async def _keep_tidy(self) -> None:
        """A closed session frees its memory, and its lock for the terminal."""
        while True:
            await asyncio.sleep(IDLE_S / 4)
            await self._release_idle(IDLE_S)
            for home in set(self._homes[1:]) - {seat.home for seat in self._seats.values()}:
                self._homes.remove(home)
                self._in_background(_retire(home))

    async def _release_idle(self, for_s: float) -> None:
        async def release(key: str, seat: _Seat) -> None:
            if self._seats.get(key) is seat and not (seat.watches or seat.requests):
                with contextlib.suppress(RpcError):
                    await self._ask(key, seat, Release(session_id=key))

        since = time.monotonic() - for_s
        await asyncio.gather(*(release(key, seat) for key, seat in self._seats.items() if seat.used <= since))

    def _in_background(self, chore: Coroutine[Any, Any, object]) -> None:
        task = asyncio.create_task(chore)
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)


async def _retire(home: Home) -> None:
    with contextlib.suppress(ResidenceLost):
        await home.ask(Shutdown())
    home.end()
