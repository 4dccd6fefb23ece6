"""Workers: short turns of the same loop, each with an empty history, a role, an allowance and a time limit."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from morpheus_ray.agent.history import History
from morpheus_ray.events import AppendingStore, EventLog, ModelReplied, ToolCall
from morpheus_ray.harness.actions import outcome_of
from morpheus_ray.harness.budget import Budget, Spent
from morpheus_ray.harness.compaction import clip
from morpheus_ray.harness.errors import HarnessError
from morpheus_ray.harness.options import Options
from morpheus_ray.harness.protocol import new_id
from morpheus_ray.harness.spending import Spending
from morpheus_ray.harness.state import SessionState
from morpheus_ray.harness.steering import Steered
from morpheus_ray.harness.tools import GuardedTool, Output, Restriction, Toolbox, printable
from morpheus_ray.providers import ProviderError, ToolSpec, connect
from morpheus_ray.toolkit.results import ToolError

Role = Literal["explore", "review", "implement"]
Program = Literal["keymaker", "merovingian", "twins", "oracle", "architect", "smith", "sati"]

TASKS_PER_RUN, TOKENS_EACH, TOKENS_PER_RUN, STEPS, LEAST_ALLOWANCE = 6, 20_000, 60_000, 8, 1000
RESULT_CHARS = 6000
ROLES: dict[Role, str] = {
    "explore": "Research the task. You can read and search, and change nothing.",
    "review": "Review what the task names. Report each fault with its file and line. You can change nothing.",
    "implement": "Make the change. You can write only the files listed with the task, and run nothing.",
}
PROGRAMS: dict[Program, tuple[Role, str]] = {
    "keymaker": ("explore", "Find where things are in the code."),
    "merovingian": ("explore", "Trace causes and effects."),
    "twins": ("explore", "Follow each lead in turn, and compare them."),
    "oracle": ("review", "Foresee what will go wrong."),
    "architect": ("review", "Judge the design."),
    "smith": ("review", "Hunt for bugs and weaknesses."),
    "sati": ("implement", "Keep the change small and clean."),
}


class Task(BaseModel):
    model_config = ConfigDict(extra="forbid")

    task: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000)]
    role: Role | None = None
    program: Program | None = Field(default=None, description="A persona, which implies a role.")
    context: str = Field(default="", max_length=12_000, description="All that it needs: it does not see this chat.")
    files: list[str] = Field(default=[], max_length=20, description="For implement: the exact relative paths.")

    def checked_role(self) -> Role:
        role = PROGRAMS[self.program][0] if self.program else self.role or "explore"
        if self.role not in (None, role):
            raise ToolError(f"The program {self.program} has the role {role}, not {self.role}.")
        if bool(self.files) != (role == "implement"):
            raise ToolError("The role implement needs 1 to 20 files, and the other roles take none.")
        return role


class Worker(Steered):
    brief = ""
    tools: Mapping[str, GuardedTool]
    crew: Crew
    model: str
    unmetered = False

    async def instructions(self) -> str:
        return self.brief

    async def prepare_step(self) -> list[ToolSpec]:
        return [tool.spec for tool in self.tools.values()]

    async def use(self, call: ToolCall) -> Output:
        if call.tool not in self.tools:
            raise ToolError(f"There is no tool {call.tool!r}. The tools are: {', '.join(self.tools)}.")

        async def run() -> Output:
            return await (await self.tools[call.tool].plan(call.arguments, False)).run()

        self.crew.on_output(output := await outcome_of(call.tool, run))
        return output

    async def on_reply(self, reply: ModelReplied) -> None:
        await super().on_reply(reply)
        self.unmetered |= not reply.tokens.total
        await self.crew.charge(Spent.of(self.model, reply))


@dataclass
class Crew:
    """The workers of one turn."""

    state: SessionState
    options: Options
    box: Toolbox
    budget: Budget
    spending: Spending
    models: Mapping[Role, str]
    rules: str
    on_output: Callable[[Output], None]
    _spent: float = 0.0
    _roles: list[Role] = field(default_factory=list)

    async def delegate(self, tasks: Sequence[Task]) -> Output:
        roles = [task.checked_role() for task in tasks]
        if "implement" in roles and (len(roles) > 1 or "implement" in self._roles):
            raise ToolError("There is one implement task in a turn, and it is alone in its call.")
        if len(self._roles) + len(roles) > TASKS_PER_RUN:
            raise ToolError(f"A turn has {TASKS_PER_RUN} worker tasks, and {len(self._roles)} are used.")
        allowance = min(TOKENS_EACH, int(min(TOKENS_PER_RUN - self._spent, self.budget.left) / len(tasks)))
        if allowance < LEAST_ALLOWANCE:
            raise ToolError("Too few tokens are left for workers. Do the rest yourself.")
        tools = [self.box.tools(Restriction(files=tuple(t.files)) if t.files else Restriction()) for t in tasks]
        self._roles += roles
        async with asyncio.TaskGroup() as group:
            running = [
                group.create_task(self._report(*each, allowance)) for each in zip(tasks, roles, tools, strict=True)
            ]
        reports = [each.result() for each in running]
        text = "\n\n".join(f"## Worker {number}: {report.text}" for number, report in enumerate(reports, 1))
        return Output(ok=any(report.ok for report in reports), text=printable(text))

    async def charge(self, spent: Spent) -> None:
        self._spent += spent.weighted
        self.budget.spent += spent.weighted
        await self.state.log.append(spent.note())

    async def _report(self, task: Task, role: Role, tools: Sequence[GuardedTool], allowance: int) -> Output:
        model, budget, worker = self.models[role], Budget(allowance, STEPS), None
        try:
            client = await connect(self.options.settings(model))
            log = await EventLog.open(AppendingStore(self.state.files.folder / "workers" / new_id("thread")))
            worker = Worker(log, History(log), client, self.options, budget, self.spending)
            worker.tools, worker.crew, worker.model = {tool.spec.name: tool for tool in tools}, self, model
            persona = PROGRAMS[task.program][1] if task.program else ""
            worker.brief = (
                f"You work for a coding agent, on one task in the project {self.state.journal.snapshot.cwd}. "
                f"{ROLES[role]} {persona} You have {STEPS} steps. End with a short report.\n\n{self.rules}"
            ).strip()
            files = f"The files: {json.dumps(task.files)}" if task.files else ""
            async with asyncio.timeout(self.options.worker_timeout_s):
                await worker.work("\n\n".join(filter(None, [task.task, task.context, files])), model)
            stop, text = str(worker.stop_reason), worker.response or worker.error or ""
        except TimeoutError:
            stop, text = "time_limit", f"No report within {self.options.worker_timeout_s:g} s."
        except (ProviderError, HarnessError, OSError) as error:
            stop, text = "error", str(error)
        if worker and worker.unmetered and budget.spent < allowance:
            await self.charge(Spent(model=model, weighted=allowance - budget.spent))
            budget.spent = allowance
        abnormal = "" if stop == "completed" else f", stopped: {stop}"
        head = f"{task.program or role} ({model}, {budget.spent:,.0f} tokens{abnormal})"
        return Output(ok=stop not in ("error", "time_limit"), text=f"{head}\n{clip(text, RESULT_CHARS)}")
