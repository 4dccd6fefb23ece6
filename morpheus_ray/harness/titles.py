"""A session's title: its first prompt's, then once a model's, and the user's for good."""

from __future__ import annotations

import textwrap

from morpheus_ray.events import TurnStarted
from morpheus_ray.harness import protocol as p
from morpheus_ray.harness.budget import Spent
from morpheus_ray.harness.options import Options
from morpheus_ray.harness.state import TITLE_SOURCE, SessionState
from morpheus_ray.harness.tools import printable
from morpheus_ray.providers import Limiter, Listener, connect

UNTITLED = "New session"
TITLE_CHARS, QUOTED_CHARS = 60, 1000
INSTRUCTIONS = "Write a title of three to six words for the request below. Reply with the title alone."


def as_title(text: str) -> str:
    line = " ".join(printable(text[:QUOTED_CHARS]).split())
    short = textwrap.shorten(line, TITLE_CHARS, placeholder="…")
    return line[:TITLE_CHARS] if short == "…" else short


async def write_title(state: SessionState, options: Options, limiter: Limiter, model: str, prompt: str) -> None:
    """Raises what a request raises."""
    client = await connect(options.settings(model))
    (request := client.new_conversation()).add(TurnStarted(text=prompt[:QUOTED_CHARS]))
    reply = await client.reply(INSTRUCTIONS, request, (), limiter, Listener(_ignore, _ignore, options.idle_timeout_s))
    await state.log.append(Spent.of(model, reply).note())
    title = as_title(reply.text.strip().partition("\n")[0].strip("#*\"'. "))
    if title and state.last_noted(TITLE_SOURCE) == "prompt":
        state.journal.emit(p.SessionUpdated(title=title))
        await state.note(TITLE_SOURCE, "generated")


def _ignore(_: str) -> None:
    pass
