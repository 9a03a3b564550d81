"""Drafting one subtask: its tool calls, its draft, the critic's objections and at most two revisions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import BaseModel

from kobo.agents.evidence import find_evidence
from kobo.agents.guidance import guidance_for
from kobo.agents.messages import Evidence, Line, Output, shown
from kobo.agents.personas.loading import Persona
from kobo.agents.tasks.anchoring import GoalAnchor, prompt_closing, prompt_opening
from kobo.agents.tasks.planning import Subtask
from kobo.agents.tasks.tools import ToolExecutor, read_arguments
from kobo.agents.verification.claim_checks import tries_to_instruct
from kobo.agents.verification.verifier import Verifier, with_confidence
from kobo.llm.replies import ReplyModel, brief, few
from kobo.settings import Tier

MAX_REVISIONS = 2
_TOOL_ROUNDS, _CALLS_PER_ROUND = 2, 4
_DRAFTING = (
    "Do the task. `answer` is the whole piece of work. It must serve `whole_task`, whose plan, constraints "
    "and open questions are in `task_state`."
)
CRITIQUE = (
    "List what is wrong with the draft: errors against the evidence, contradictions, and what it "
    "leaves out. If nothing is, list nothing."
)


class ToolCall(ReplyModel):
    tool: str = brief(80)
    arguments_json: str = ""


class ToolCalls(ReplyModel):
    calls: list[ToolCall] = few(_CALLS_PER_ROUND)


class Critique(ReplyModel):
    objections: list[Line] = few(4)


class DraftedSubtask(BaseModel):
    subtask: Subtask
    output: Output
    evidence: list[Evidence]
    # The critic's objections at each pass. Those of the last pass are unresolved.
    objections: list[list[str]]
    refusals: list[str] = []


@dataclass(frozen=True)
class Drafter:
    verifier: Verifier
    executor: ToolExecutor
    personas: Mapping[str, Persona]
    anchor: GoalAnchor
    tier: Tier

    def draft(self, subtask: Subtask, number: int, earlier: Sequence[DraftedSubtask]) -> DraftedSubtask:
        gateway, session, name = self.verifier.gateway, self.verifier.session, f"part {number}"
        checkpoints, persona = gateway.checkpoints, self.personas[subtask.agent]
        evidence = checkpoints.once(
            f"evidence:{name}",
            list[Evidence],
            lambda: find_evidence(
                session, checkpoints, subtask.goal, self.verifier.moment, prefix=f"E{number}."
            ),
        )
        state = self.anchor.read()
        opening, closing = prompt_opening(state, subtask.goal), prompt_closing(state, subtask.goal)
        given = opening | guidance_for(session, checkpoints, subtask.agent)
        given["earlier_work"] = [
            each.output.model_dump(include={"answer", "assumptions", "flags"}) for each in earlier
        ]
        refusals = self._use_tools(subtask.agent, number, given, closing, evidence)
        objections: list[list[str]] = []
        for attempt in range(MAX_REVISIONS + 1):
            step = f"{name} pass {attempt}"
            output = self.verifier.write(
                step,
                f"{persona.prompt}\n\n{_DRAFTING}",
                given,
                evidence,
                self.tier,
                prefix=f"X{number}.{attempt}.",
                closing=closing,
            )
            evidence += output.more_evidence
            seen = {
                **opening,
                "draft": output.model_dump(include={"answer", "claims", "assumptions"}),
                "evidence": shown(evidence),
                **closing,
            }
            objections.append(
                gateway.ask(
                    f"critique:{step}", f"{self.personas['critic'].prompt}\n\n{CRITIQUE}", seen, Critique
                ).value.objections
            )
            if not objections[-1]:
                break
            given = given | {"previous_draft": output.answer, "critic": objections[-1]}
        output.flags += [f"The critic objects: {each}" for each in objections[-1]]
        return DraftedSubtask(
            subtask=subtask,
            output=with_confidence(output, self.verifier.settings),
            evidence=evidence,
            objections=objections,
            refusals=refusals,
        )

    def _use_tools(
        self,
        agent: str,
        number: int,
        given: dict[str, Any],
        closing: dict[str, Any],
        evidence: list[Evidence],
    ) -> list[str]:
        """Let the agent call tools, append each result to `evidence`, and return any refusals."""
        gateway, refusals = self.verifier.gateway, []
        tools = self.executor.offered(agent)
        system = (
            f"{self.personas[agent].prompt}\n\nList the tool calls that the task still needs, if any, "
            "each with its arguments as JSON."
        )
        for turn in range(_TOOL_ROUNDS if tools or self.verifier.session.settings.tools.servers else 0):
            asked = given | {"tools": tools, "evidence": shown(evidence)} | closing
            calls = gateway.ask(f"tools:part {number} turn {turn}", system, asked, ToolCalls).value.calls[
                :_CALLS_PER_ROUND
            ]
            for place, call in enumerate(calls, 1):
                label, arguments = f"T{number}.{turn}.{place}", read_arguments(call.arguments_json)
                status, said = "failed", "Its arguments were not a JSON object."
                if arguments is not None:
                    execute = partial(
                        self.executor.execute, agent, call.tool, arguments, sorted(gateway.checkpoints.cites)
                    )
                    status, said = gateway.checkpoints.once(f"tool:{label}", tuple[str, str], execute)
                evidence.append(
                    Evidence(
                        label=label,
                        doc_id=f"tool:{call.tool}",
                        citation=f"{call.tool}, {status}",
                        text=said,
                        is_suspect=tries_to_instruct(said),
                    )
                )
                refusals += [f"Refused: {said}"] * (status == "refused")
            if not calls:
                break
        return list(dict.fromkeys(refusals))
