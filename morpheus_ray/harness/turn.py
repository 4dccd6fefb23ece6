"""One turn of the main agent: its prompt, its tools, and the events that show it."""

from __future__ import annotations

import asyncio
import re
from typing import TYPE_CHECKING, Annotated, cast, get_args

from pydantic import Field

from morpheus_ray.agent.history import OpenTurn
from morpheus_ray.agent.session import Answer, Wanted
from morpheus_ray.events import ModelReplied, ToolCall
from morpheus_ray.harness import git, prompt
from morpheus_ray.harness import protocol as p
from morpheus_ray.harness.actions import ShownCall, outcome_of
from morpheus_ray.harness.budget import Budget, TurnRules
from morpheus_ray.harness.config import read_config
from morpheus_ray.harness.skills import DESKTOP, MODELLING, Guidance, read_guidance
from morpheus_ray.harness.state import CUT_SHORT, RUN, SKILL
from morpheus_ray.harness.steering import Steered, Told
from morpheus_ray.harness.tools import GuardedTool, Output
from morpheus_ray.harness.workers import Crew, Role, Task
from morpheus_ray.providers import ToolSpec
from morpheus_ray.toolkit.calls import Tool, ToolFunction
from morpheus_ray.toolkit.results import ToolError

if TYPE_CHECKING:
    from morpheus_ray.harness.conversation import Conversation
    from morpheus_ray.harness.modelling import Modelling
    from morpheus_ray.providers.client import ModelClient

FINDINGS, TOPIC_CHARS, TAKEAWAY_CHARS = 12, 80, 320
FILES_PINNED = 100
MODEL_FILE = "model_file"


class MainTurn(Steered):
    def __init__(self, chat: Conversation, client: ModelClient, thread_id: str, rules: TurnRules) -> None:
        budget = Budget(rules.token_budget, rules.max_steps or chat.snapshot.max_steps or chat.options.max_steps)
        super().__init__(chat.state.log, chat.state.history, client, chat.options, budget, chat.spending)
        self._chat, self._state, self._emit = chat, chat.state, chat.state.journal.emit
        self._thread_id, self._rules = thread_id, rules
        self._guidance = Guidance()
        self._active = set(self._state.noted(SKILL))
        self._guarded: dict[str, GuardedTool] = {}
        own: list[ToolFunction] = [self.record_finding, self.load_skill, self.delegate_tasks]
        self._own = {tool.spec.name: tool for tool in map(Tool, own)}
        self._thinking: str | None = None
        self._shown: ShownCall | None = None
        self._was_gated = False

    async def work(self, prompt_text: str, model: str) -> None:
        chat = self._chat
        config = read_config(chat.options.home)
        self._guidance = await asyncio.to_thread(read_guidance, chat.options.home, chat.cwd)
        for skill in self._guidance.skills.values():
            if skill.is_triggered_by(prompt_text):
                await self._activate(skill.name)
        await chat.shared.servers.configure(config.mcp_servers, chat.cwd)
        for problem in (*self._guidance.problems, *chat.shared.servers.problems(chat.cwd)):
            self._warn_once(problem)
        models = {role: config.subagent_models.get(role, model) for role in get_args(Role)}
        rules = prompt.rules_text(self._guidance)
        self._crew = Crew(
            self._state, chat.options, chat.box, self.budget, chat.spending, models, rules, self._on_worker_output
        )
        chat.box.undo.begin_turn()
        try:
            await self._state.deliver_news()
            await super().work(prompt_text, model)
        finally:
            self._end_thinking()
            if self._shown:
                await chat.actions.finish(self._shown, Output(ok=False, text=CUT_SHORT))

    @property
    def _full_access(self) -> bool:
        """Read at each call, so that a change of the setting holds at once."""
        return self._rules.full_access or read_config(self._chat.options.home).permission_mode == "fullAccess"

    async def instructions(self) -> str:
        cwd = self._chat.cwd
        workspace, files, brief = await asyncio.gather(
            git.workspace(cwd),
            git.project_files(cwd, prompt.MAPPED_FILES),
            asyncio.to_thread(self._chat.box.brief, self._full_access),
        )
        additions = [brief, prompt.UNATTENDED * self._rules.unattended, self._rules.instructions]
        return prompt.system_prompt(
            cwd, workspace, files, self._guidance, self._active, self._state.findings, additions
        )

    async def prepare_step(self) -> list[ToolSpec]:
        chat = self._chat
        if self._state.news:
            self._last_command = None
            await self._state.deliver_news()
        guarded = [*chat.tools, *chat.shared.servers.tools(chat.cwd, DESKTOP in self._active)]
        self._guarded = {tool.spec.name: tool for tool in guarded}
        specs = [tool.spec for tool in guarded] + [tool.spec for tool in self._own.values()]
        if MODELLING in self._active:
            try:
                specs += (await self._modelling()).specs
            except ToolError as error:
                self._warn_once(f"The modelling tools are off: {error}")
        return specs

    def pinned(self) -> str:
        edited = [edit.file_path for edit in self._chat.snapshot.file_edits] + self._state.noted(MODEL_FILE)
        pending = [f"- {request.tool} ({request.id})" for request in self._chat.actions.approvals.pending]
        sections = {
            "Files that you have changed": "\n".join(f"- {f}" for f in list(dict.fromkeys(edited))[-FILES_PINNED:]),
            "Your findings": prompt.findings_text(self._state.findings),
            "Still waiting for approval": "\n".join(pending),
        }
        return "\n\n".join(f"## {title}\n{text}" for title, text in sections.items() if text)

    def may_go_on(self) -> bool:
        return not self._was_gated

    def on_step(self) -> None:
        if self.steps:
            self._emit(p.UsageChanged(usage=self._state.ledger.usage(self.context_limit)))
        super().on_step()
        self._emit(p.StepStarted(thread_id=self._thread_id, step=self.steps))

    def on_text(self, delta: str) -> None:
        super().on_text(delta)
        self._end_thinking()
        self._emit(p.TextDelta(thread_id=self._thread_id, delta=delta))

    def on_reasoning(self, delta: str) -> None:
        if self._thinking is None:
            self._thinking = p.new_id("think")
            self._emit(p.ThinkingStarted(thread_id=self._thread_id, step_id=self._thinking))
        self._emit(p.ReasoningDelta(thread_id=self._thread_id, step_id=self._thinking, delta=delta))

    async def on_reply(self, reply: ModelReplied) -> None:
        self._end_thinking()
        await super().on_reply(reply)

    def narrate(self, text: str) -> None:
        super().narrate(text)
        self._emit(p.Narration(thread_id=self._thread_id, step_id=p.new_id("note"), text=text))

    def _end_thinking(self) -> None:
        if self._thinking:
            self._emit(p.ThinkingEnded(thread_id=self._thread_id, step_id=self._thinking))
        self._thinking = None

    def _warn_once(self, problem: str) -> None:
        if problem not in self._chat.warned:
            self._chat.warned.add(problem)
            self.narrate(problem)

    async def _call(self, call: ToolCall, turn: OpenTurn, wanted: Wanted[Answer] | None) -> Told:
        self._shown = shown = self._chat.actions.start(self._thread_id, call)
        await self._state.journal.flush()  # No action runs that a restart would not know of.
        told = await super()._call(call, turn, wanted)
        if not told.pending:
            await self._chat.actions.finish(shown, told)
        self._shown = None
        await self._state.journal.flush()
        return told

    async def use(self, call: ToolCall) -> Output:
        return await outcome_of(call.tool, lambda: self._use(call))

    async def _use(self, call: ToolCall) -> Output:
        if own := self._own.get(call.tool):
            return cast(Output, await own(call.arguments))
        if tool := self._guarded.get(call.tool):
            action = await tool.plan(call.arguments, self._full_access)
            if action.reason is None:
                return await action.run()
            shown, self._was_gated = self._shown, True
            assert shown is not None
            if self._chat.can_ask:
                self._shown = None  # The request ends it.
            return await self._chat.actions.ask(shown, action, self._chat.can_ask)
        # A model may know a modelling tool from earlier turns or the project's notes, without the skill.
        if MODELLING in self._active or re.search(rf"`{re.escape(call.tool)}\b", self._guidance.skills[MODELLING].text):
            modelling = await self._modelling()
            if any(spec.name == call.tool for spec in modelling.specs):
                return await self._model(modelling, call)
        raise ToolError(f"There is no tool {call.tool!r}. The tools are: {', '.join(s.name for s in self._specs)}.")

    async def _modelling(self) -> Modelling:
        if self._chat.modelling is None:
            self._chat.modelling = await self._chat.shared.modelling(self._chat.cwd, self._state.last_noted(RUN))
        return self._chat.modelling

    async def _model(self, modelling: Modelling, call: ToolCall) -> Output:
        # At every call, since a command can put a link in the folder's place.
        if modelling.own_runs_dir and (objection := self._chat.box.objection(modelling.own_runs_dir)):
            raise ToolError(f"Through runs/ this {objection}. To allow that, name the folder in MORPHEUS_RUNS_DIR.")
        await self._activate(MODELLING)
        output = await modelling.use(call)
        if modelling.workspace.current_run != self._state.last_noted(RUN):
            await self._state.note(RUN, modelling.workspace.current_run)
        if modelling.changed:
            self.changed_files = True
            await self._state.note(MODEL_FILE, modelling.changed)
        return output

    async def _activate(self, skill: str) -> None:
        if skill not in self._active:
            self._active.add(skill)
            await self._state.note(SKILL, skill)

    def _on_worker_output(self, output: Output) -> None:
        self.changed_files |= output.edit is not None
        self._chat.actions.show_edit(output)

    async def record_finding(self, topic: str, takeaway: str) -> Output:
        """Keep a short note that outlasts compaction. The newest 12 are kept; the same topic replaces its note."""
        finding = p.Finding(topic=topic.strip()[:TOPIC_CHARS], takeaway=takeaway.strip()[:TAKEAWAY_CHARS])
        if not (finding.topic and finding.takeaway):
            raise ToolError("A finding needs a topic and a takeaway.")
        others = [each for each in self._state.findings if each.topic.casefold() != finding.topic.casefold()]
        self._state.findings = (*others, finding)[-FINDINGS:]
        self._emit(p.FindingsChanged(findings=self._state.findings))
        return Output(text=f"Recorded. {finding.topic}: {finding.takeaway}")

    async def load_skill(self, name: str) -> Output:
        """Read one of the listed skills, and switch on the tools that it brings."""
        skills = {known.casefold(): known for known in self._guidance.skills}
        if (known := skills.get(name.strip().casefold())) is None:
            raise ToolError(f"There is no skill {name!r}. The skills are: {', '.join(skills.values())}.")
        await self._activate(known)
        return Output(text=prompt.skill_text(self._guidance, known))

    async def delegate_tasks(self, tasks: Annotated[list[Task], Field(min_length=1, max_length=3)]) -> Output:
        """Hand independent tasks to workers, which run side by side and report back. At most 6 in a turn.

        explore and review only read. implement edits only its files, runs no commands, and goes alone, once a turn.
        """
        return await self._crew.delegate(tasks)
