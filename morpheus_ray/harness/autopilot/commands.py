"""`/autopilot` and `/awake`."""

from __future__ import annotations

import asyncio
import math
import re
import shlex
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from morpheus_ray import power
from morpheus_ray.harness.autopilot import control
from morpheus_ray.harness.autopilot.describing import RESUMABLE, describe
from morpheus_ray.harness.autopilot.goal import Goal, Limits, Record
from morpheus_ray.harness.autopilot.jobs import Job
from morpheus_ray.harness.autopilot.pilot import BADGE, INTERRUPTED, STOPPED, Ending, Pilot, options_in_use
from morpheus_ray.harness.errors import HarnessError
from morpheus_ray.power.awake import describe as describe_power

if TYPE_CHECKING:
    from morpheus_ray.harness.conversation import Conversation

WORDS = ("on", "off", "stop", "status", "resume", "setup", "uninstall")
FLAGS = ("until", *Limits.model_fields)
FLAG = re.compile(r"""--([\w-]+)(?:=|\s+)((?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s'"\\])++)(?:\s+|$)""")
Flags = dict[str, str]


class Cockpit:
    """A conversation's autopilot: off, armed for the next prompt, or at work."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self.pilot: Pilot | None = None
        self._flight: asyncio.Task[None] | None = None
        conversation.on_close.append(lambda: self.end(STOPPED))

    @classmethod
    def of(cls, conversation: Conversation) -> Cockpit:
        if not isinstance(cockpit := conversation.extras.get(BADGE), cls):
            cockpit = conversation.extras[BADGE] = cls(conversation)
        return cockpit

    def arm(self, flags: Flags) -> str:
        def take(prompt: str) -> str:
            self.start(prompt, flags)
            return ""

        self._require_off()
        self._plan("the next prompt", flags)
        self._conversation.intercept = take
        self._conversation.set_mode(f"{BADGE} · armed")
        return "Autopilot is armed: your next prompt is its goal, with full access."

    def start(self, text: str, flags: Flags) -> str:
        self._require_off()
        conversation = self._conversation
        job = control.new_job(*self._plan(text, flags), options_in_use(conversation), conversation.cwd)
        with ExitStack() as lock:
            lock.enter_context(job.locked())
            record = job.read()
            record.session_id = conversation.id
            self._take_off(job, record, lock.pop_all())
        return f"Autopilot is on, with full access, as job {job.id}. `/autopilot off` stops it."

    def resume(self, flags: Flags) -> str:
        self._require_off()
        session_id, home = self._conversation.id, self._conversation.options.home
        job = control.newest_unfinished(home, lambda record: record.session_id == session_id, "conversation")
        with ExitStack() as lock:
            lock.enter_context(job.locked())
            record = control.prepare_resume(job, flags, options_in_use(self._conversation))
            self._take_off(job, record, lock.pop_all())
        return f"Autopilot goes on with job {job.id}, with full access."

    async def end(self, ending: Ending) -> None:
        if self._conversation.intercept:
            self._conversation.intercept = None
            self._conversation.set_mode("")
        if self.pilot and self._flight:
            self.pilot.end(ending)
            await asyncio.wait([self._flight])

    async def status(self) -> str:
        if self.pilot:
            return _listed(describe(self.pilot.job, self.pilot.record))
        mode = "armed for your next prompt" if self._conversation.intercept else "off"
        machine = describe_power(await asyncio.to_thread(power.status))
        return f"Autopilot is {mode}.\n\n{_listed(machine.splitlines())}"

    def _plan(self, text: str, flags: Flags) -> tuple[Goal, Limits]:
        limits = Limits.of(
            max_steps=self._conversation.snapshot.max_steps, max_cost=self._conversation.options.max_cost
        )
        return Goal.of(text=text).changed(flags), limits.changed(flags)

    def _require_off(self) -> None:
        if self.pilot:
            raise HarnessError("Autopilot already has a goal. A prompt joins its queue, and `/autopilot off` ends it.")

    def _take_off(self, job: Job, record: Record, lock: ExitStack) -> None:
        self._conversation.intercept = None
        self.pilot = Pilot(self._conversation, job, record)
        self._flight = asyncio.create_task(self._fly(self.pilot, lock))

    async def _fly(self, pilot: Pilot, lock: ExitStack) -> None:
        try:
            with lock:
                record = await pilot.fly()
            advice = "\n\n`/autopilot resume` goes on." if record.state in RESUMABLE else ""
            report = _listed(describe(pilot.job, record)) + advice
        except OSError as error:
            report = f"Its progress could not be saved: {error}"
        finally:
            self.pilot = None
        self._conversation.say("/autopilot", f"Autopilot is off.\n\n{report}")


async def autopilot_command(conversation: Conversation, argument: str) -> str:
    cockpit = Cockpit.of(conversation)
    first, rest = re.split(r"\s+|$", argument.strip(), maxsplit=1)
    word = first.lower()
    if word in ("on", "resume") and not (parsed := split_flags(rest))[1]:
        return cockpit.arm(parsed[0]) if word == "on" else cockpit.resume(parsed[0])
    match "goal" if rest else word:
        case "" | "status":
            try:
                return await cockpit.status()
            except power.PowerError as error:
                raise HarnessError(str(error)) from error
        case "off" | "stop":
            await cockpit.end(STOPPED)
            return "Autopilot is off."
        case "setup" | "uninstall":
            return await awake_command(conversation, word)
    flags, text = split_flags(argument.strip())
    control.refuse_typo(text, WORDS)
    return cockpit.start(text, flags)


async def awake_command(_: Conversation, argument: str) -> str:
    try:
        return _listed((await asyncio.to_thread(power.awake_command, argument)).splitlines())
    except power.PowerError as error:
        raise HarnessError(str(error)) from error


async def close_and_carry_on(conversation: Conversation) -> None:
    """For a terminal that has gone: closes the conversation, and hands its goal to a background process."""
    if (pilot := (cockpit := Cockpit.of(conversation)).pilot) is None:
        await conversation.close(discard_if_empty=True)
        return
    with ExitStack() as stack:
        if pilot.record.goal.keep_awake != "no":  # A closed laptop would fall asleep between the two processes.
            await asyncio.to_thread(stack.enter_context(power.Lease("autopilot")).answered.wait)
        await cockpit.end(INTERRUPTED)
        await conversation.close()
        if pilot.record.state == "interrupted":
            flags = {"max_cost": await _cost_within_reach(conversation, pilot.record)}
            with suppress(HarnessError):  # Nobody is left to tell, and the job can still be resumed.
                with pilot.job.locked():
                    control.prepare_resume(pilot.job, flags)
                await asyncio.to_thread(control.launch, pilot.job)


async def _cost_within_reach(conversation: Conversation, record: Record) -> float | None:
    """Alone in the background, a goal must not spend more than its conversation had left."""
    if (limit := conversation.options.max_cost) is None:
        return None
    left = limit - (await conversation.spending.figures()).spent_usd
    return min(record.used.cost_usd + left, record.limits.max_cost or math.inf)


def split_flags(text: str) -> tuple[Flags, str]:
    """Flags come first, quoted as in a shell. The rest is the goal, apostrophes and all."""
    flags = {}
    while text.startswith("--"):
        if not (found := FLAG.match(text)) or (name := found[1].replace("-", "_")) not in FLAGS:
            known = ", ".join(f"--{name.replace('_', '-')}" for name in FLAGS)
            raise HarnessError(f"{text.split()[0]} is no flag with a value, or a quote is open. There are {known}.")
        flags[name], text = shlex.split(found[2])[0], text[found.end() :]
    return flags, text


def _listed(lines: list[str]) -> str:
    """As Markdown in which the goal, a path or an error stays text."""
    return "\n".join("- " + re.sub(r"([\\*_\[\]<>&~`])", r"\\\1", " ".join(line.split())) for line in lines)
