"""What lives in an actor: many conversations, each opened from disk when it is first asked for."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

from morpheus_ray.daemon import requests as r
from morpheus_ray.daemon.rpc import BAD_PARAMS, INTERNAL, OK, RpcError, encode
from morpheus_ray.harness.conversation import Conversation, Shared
from morpheus_ray.harness.errors import HarnessError, SessionBusy
from morpheus_ray.harness.options import ENVIRONMENT, Options
from morpheus_ray.harness.protocol import ListItem, Snapshot
from morpheus_ray.harness.sessions import delete_session
from morpheus_ray.home_paths import expanded
from morpheus_ray.providers import Limiter
from morpheus_ray.providers.access import forget_clients

STOPPING = "The daemon is stopping."


class Published(NamedTuple):
    session_id: str
    seq: int
    event: str


@dataclass(frozen=True)
class Keys:
    """What /login has set in one process, for the others."""

    variables: dict[str, str]

    def adopt(self) -> None:
        os.environ.update(self.variables)
        forget_clients()


class Release(r.AboutSession):
    """Close the session unless it is at work."""


class Shutdown(r.Request):
    pass


Order = r.Request | Keys


@dataclass(frozen=True)
class Answer:
    outcome: str | RpcError = OK
    open_id: str | None = None
    """The request's session, if it is open afterwards."""
    seq: int = 0
    """How far a subscription's snapshot or events reach."""
    missed: list[str] | None = None
    listed: tuple[ListItem, ...] = ()


class Host:
    def __init__(self, options: Options, limiter: Limiter | None, tell: Callable[[Published | Keys], None]) -> None:
        self._options, self._tell = options, tell
        self._shared = Shared(options.home, limiter)
        self._chats: dict[str, Conversation] = {}
        self._doors: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._keys = _keys()
        self._is_stopping = False

    async def answer(self, request: Order) -> Answer:
        try:
            return await self._answer(request)
        except Exception as error:
            session_id = getattr(request, "session_id", None)
            return Answer(RpcError.of(error), session_id if session_id in self._chats else None)

    async def _answer(self, request: Order) -> Answer:
        match request:
            case Keys():
                request.adopt()
                self._keys = _keys()
            case Shutdown():
                await self._shut_down()
            case r.ListSessions():
                return Answer(listed=tuple(_list_item(chat.snapshot) for chat in self._chats.values()))
            case r.Create():
                chat = await self._create(request)
                return Answer(f'{{"session":{chat.snapshot.wire_json()}}}', chat.id)
            case r.AboutSession(session_id=session_id):
                async with self._door(session_id):
                    if isinstance(request, r.Delete | Release):
                        return await self._close(request)
                    chat = self._chats.get(session_id) or await self._admit(
                        await Conversation.open(self._options, session_id, self._shared)
                    )
                if isinstance(request, r.Subscribe):
                    return _catch_up(chat, request.after_seq)
                outcome = await _drive(chat, request)
                if isinstance(request, r.StartTurn) and (keys := _keys()) != self._keys:
                    self._tell(Keys(dict(keys.items() - self._keys.items())))
                    self._keys = keys
                return Answer(outcome, session_id if session_id in self._chats else None)
        return Answer()

    def _door(self, session_id: str) -> asyncio.Lock:
        """Held to open or close a session. Requests pass it in the order of their arrival."""
        return self._doors.setdefault(session_id, asyncio.Lock())

    async def _create(self, request: r.Create) -> Conversation:
        cwd, model = folder_of(request.cwd), (request.model or "").strip()
        with as_bad_params():
            if not os.path.isdir(cwd):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
                raise HarnessError(f"{cwd} is not a folder.")
            if model:
                self._options.settings(model)
        return await self._admit(await Conversation.create(self._options, cwd, model or None, self._shared))

    async def _admit(self, chat: Conversation) -> Conversation:
        if self._is_stopping:
            await chat.close()
            raise RpcError(INTERNAL, STOPPING)
        if not self._chats:
            chat.warm_up()
        self._chats[chat.id] = chat
        chat.subscribe(lambda event: self._tell(Published(chat.id, event.seq, event.wire_json())))
        return chat

    async def _close(self, request: r.Delete | Release) -> Answer:
        if chat := self._chats.get(request.session_id):
            if chat.busy or (isinstance(request, Release) and (chat.actions.waiting or chat.snapshot.mode)):
                raise SessionBusy("The session is running. Abort its turn first.")
            await self._chats.pop(chat.id).close()
        if isinstance(request, Release):
            return Answer()
        return Answer(encode({"ok": await asyncio.to_thread(delete_session, self._options.home, request.session_id)}))

    async def _shut_down(self) -> None:
        self._is_stopping, chats, self._chats = True, self._chats, {}
        for error in filter(None, await asyncio.gather(*(c.close() for c in chats.values()), return_exceptions=True)):
            logging.getLogger(__name__).error("A session did not close", exc_info=error)
        await self._shared.close()


def folder_of(cwd: str | None) -> Path:
    """A relative path starts at the daemon's folder."""
    return Path(os.path.realpath(expanded(cwd or ".")))


@contextlib.contextmanager
def as_bad_params() -> Iterator[None]:
    try:
        yield
    except HarnessError as error:
        raise RpcError(BAD_PARAMS, str(error)) from None


def _catch_up(chat: Conversation, after_seq: int | None) -> Answer:
    missed = None if after_seq is None else chat.replay(after_seq)
    outcome = f'{{"snapshot":{chat.snapshot.wire_json()}}}' if missed is None else OK
    return Answer(outcome, chat.id, chat.snapshot.seq, missed)


async def _drive(chat: Conversation, request: r.AboutSession) -> str:
    with as_bad_params():
        match request:
            case r.Rename():
                await chat.rename(request.title)
            case r.SetModel():
                await chat.set_model(request.model)
            case r.SetMaxSteps():
                await chat.set_max_steps(request.max_steps)
            case r.StartTurn():
                done = await chat.submit(request.prompt)
                is_turn = done.thread_id and not done.command
                return encode({"threadId": done.thread_id, "queued": done.queued} if is_turn else {"command": True})
            case r.Abort():
                await chat.abort()
            case r.Resolve():
                if not await chat.resolve(request.request_id, request.decision == "allow"):
                    raise HarnessError(f"The request {request.request_id[:80]!r} is not pending.")
            case r.Autocomplete():
                return await _complete(chat, request)
            case r.Diff():
                return encode({"diff": await chat.diff()})
    return OK


async def _complete(chat: Conversation, request: r.Autocomplete) -> str:
    """On the wire, places in a string count UTF-16 units, as JavaScript's do."""
    text, cursor = request.input, request.cursor_pos
    if cursor is not None:
        cursor = len(text.encode("utf-16-le")[: 2 * max(cursor, 0)].decode("utf-16-le", errors="ignore"))
    completions = (await chat.autocomplete(text, cursor, request.history)).wire()
    for suggestion in completions["suggestions"]:
        for end, place in (span := suggestion.get("replaceRange", {})).items():
            span[end] = len(text[:place].encode("utf-16-le")) // 2
    return encode(completions)


def _list_item(snapshot: Snapshot) -> ListItem:
    return ListItem(
        **{name: getattr(snapshot, name) for name in ListItem.model_fields.keys() & Snapshot.model_fields.keys()},
        turn_count=len(snapshot.threads),
        total_tokens=snapshot.usage.total_tokens if snapshot.usage else 0,
        live=True,
    )


def _keys() -> dict[str, str]:
    return {name: os.environ[name] for name in ENVIRONMENT if name in os.environ}
