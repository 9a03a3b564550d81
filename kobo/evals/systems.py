"""Running a system over golden cases, and scoring what it gives."""

import hashlib
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from kobo.agents.council.deliberation import Deliberation
from kobo.agents.council.members import Brief, choose_members
from kobo.agents.council.minutes import Minutes
from kobo.agents.council.vote_counting import count
from kobo.agents.evidence import find_evidence
from kobo.agents.messages import ABSTAIN, Draft, Evidence, Output, shown
from kobo.agents.personas.loading import load_personas
from kobo.agents.tasks.drafting import CRITIQUE, Critique
from kobo.agents.verification.plain_text import plain
from kobo.agents.verification.verifier import CITING, Verifier
from kobo.base.errors import KoboError, unknown_name
from kobo.base.folder import Folder
from kobo.evals.golden_cases import STARTER, Case
from kobo.importers.documents.importing import read_documents, store_documents
from kobo.ledger.loss_detection import LedgerLost
from kobo.ledger.store import open_ledger
from kobo.llm.budget import Budget
from kobo.llm.gateway import Gateway, ModelFailed
from kobo.llm.prices import cost_usd
from kobo.llm.providers.messages import Usage
from kobo.llm.routing import routes_for
from kobo.memory.keywords import key_words
from kobo.memory.search import Memory
from kobo.session import Session
from kobo.settings import load_settings

RETRIEVAL = "retrieval"
# Each baseline, and about how many calls it makes for a case.
BASELINES = {RETRIEVAL: 0, "B0": 1, "B1": 2, "B2": 4, "B3": 9, "B4": 36}
MODEL_METRICS = ("faithfulness", "answer_relevance", "unsupported_claims")
METRICS = ("passed", "context_recall", "correct_abstention", *MODEL_METRICS)
_TYPICAL_TOKENS = (2000, 500)
_ENOUGH_OF_A_REFERENCE = 0.5
_TASK = (
    f"Do the task. `answer` is the whole of your reply, or the one word {ABSTAIN} if you cannot "
    "do it soundly."
)


@dataclass
class System:
    """A baseline to evaluate. A name such as B3:other.toml lays that file over the workspace's settings."""

    name: str
    session: Session

    def __post_init__(self) -> None:
        self.baseline, _, path = self.name.partition(":")
        if self.baseline not in BASELINES:
            raise unknown_name("baseline", self.baseline, BASELINES)
        if path:
            if not Path(path).is_file():
                raise KoboError(f"There is no file {path}.")
            other = load_settings(Path(path))
            self.session = self.session.with_settings(
                self.session.settings.changed({name: other.flattened()[name] for name in other.pinned()}),
            )

    def fits(self, case: Case) -> bool:
        """Whether the system can take the case. B4 is a council, which needs options."""
        return self.baseline != "B4" or bool(case.options)

    def estimate_usd(self, cases: Sequence[Case]) -> float:
        if self.baseline == RETRIEVAL:
            return 0.0
        self.session.gateway("check").require_model()
        models = self.session.settings.models
        each_call = cost_usd(routes_for("t2", models)[0], models, Usage(*_TYPICAL_TOKENS))
        return each_call * BASELINES[self.baseline] * sum(map(self.fits, cases))

    def run(self, cases: Sequence[Case], budget: Budget) -> pd.DataFrame:
        rows = [
            {"case": case.id, "group": case.group, "input": case.input, **self._score(case, budget)}
            for case in cases
            if self.fits(case)
        ]
        return pd.DataFrame(rows, columns=["case", "group", "input", "output", *METRICS]).astype(
            dict.fromkeys(METRICS, float)
        )

    @cached_property
    def _starter_session(self) -> Session:
        """A session whose memory holds the starter set's documents in place of the workspace's."""
        folder = Folder(self.session.folder.cache / "starter").create()
        try:
            ledger = open_ledger(folder)
        except LedgerLost:
            # It holds only the starter's documents, which are stored again below.
            shutil.rmtree(folder.root)
            ledger = open_ledger(folder)
        store_documents(ledger, read_documents([STARTER / "documents.jsonl"])[0])
        settings = self.session.settings
        return self.session.with_settings(settings, Memory(folder, ledger, settings.memory))

    def _score(self, case: Case, budget: Budget) -> dict[str, object]:
        session = self._starter_session if case.is_starter else self.session
        # The run's name holds the date, so a rerun today reads its checkpoints and tomorrow's starts afresh.
        basis = hashlib.sha256(
            repr((self.baseline, case, session.settings.flattened())).encode()
        ).hexdigest()[:16]
        gateway = session.gateway(f"eval:{session.now():%Y-%m-%d} {basis}", budget)
        found = (
            []
            if self.baseline == "B0"
            else find_evidence(session, gateway.checkpoints, case.input, session.now(), without=case.id)
        )
        recall = np.isin(case.relevant, [each.doc_id for each in found]).mean() if case.relevant else np.nan
        if self.baseline == RETRIEVAL:
            is_right = bool(found) != case.should_abstain
            return {
                "context_recall": recall,
                "correct_abstention": is_right,
                "passed": is_right and not recall < 1,
            }
        try:
            output = (
                self._council(session, gateway, case, found)
                if self.baseline == "B4"
                else self._single_agent(session, gateway, case, found)
            )
        except ModelFailed as error:
            if not any(call["status"] != "failed" for call in gateway.calls):
                raise
            return {"output": f"(failed: {error})", "context_recall": recall, "passed": False}
        has_abstained = plain(output.answer).strip(".") == ABSTAIN
        scores = {
            "output": output.answer,
            "context_recall": recall,
            "correct_abstention": has_abstained == case.should_abstain,
        }
        if has_abstained or case.should_abstain:
            return scores | {"passed": scores["correct_abstention"]}
        relevance, claims = _relevance(case, output.answer), len(output.claims) + len(output.assumptions)
        return scores | {
            "passed": relevance >= (1 if case.must_include or case.options else _ENOUGH_OF_A_REFERENCE),
            "answer_relevance": relevance,
            "faithfulness": len(output.verified) / claims if claims else np.nan,
            "unsupported_claims": 1 - len(output.verified) / len(output.claims) if output.claims else np.nan,
        }

    def _single_agent(self, session: Session, gateway: Gateway, case: Case, found: list[Evidence]) -> Output:
        """One agent's answer. B2 and B3 add a critic, and B3 also has its claims verified as it writes."""
        verifier, personas = Verifier(session, gateway, session.now()), load_personas(session.folder)
        system = f"{personas.get(case.group, personas['research']).prompt}\n\n{_TASK}"
        choices = [*case.options, ABSTAIN] if case.options else None

        def write(name: str, **more: object) -> Output:
            given = {"task": case.input, **more}
            if self.baseline == "B3":
                return verifier.write(name, system, given, found, choices=choices)
            draft = gateway.ask(
                f"draft:{name}",
                f"{system}\n\n{CITING}",
                given | {"evidence": shown(found)},
                Draft,
                "t2",
                {"answer": choices} if choices else None,
            )
            # The claims are checked only for the metrics. This baseline never sees the result.
            return verifier.checked(name, draft.value, found)

        output = write("first")
        if self.baseline in ("B2", "B3"):
            seen = {"task": case.input, "draft": output.answer, "evidence": shown(found)}
            if objections := gateway.ask(
                "critique", f"{personas['critic'].prompt}\n\n{CRITIQUE}", seen, Critique
            ).value.objections:
                output = write("second", previous_draft=output.answer, critic=objections)
        return output

    def _council(self, session: Session, gateway: Gateway, case: Case, found: list[Evidence]) -> Output:
        """A council's answer. It deliberates as a real council does, but records no call or decision."""
        brief = Brief(case.id, case.input, tuple(case.options), session.now(), {}, tuple(found), None, None)
        talk = Deliberation(
            Verifier(session, gateway, session.now()),
            choose_members(session, case.id, "general", (), True),
            brief,
        )
        positions = talk.positions()
        if not (
            latest := {
                each.member: each.output for each in positions if each.status == "answered" and each.output
            }
        ):
            if all(each.status == "failed" for each in positions):
                raise ModelFailed(positions[0].error)
            return Output(answer=ABSTAIN)
        positions += talk.reviews(1, latest, found)
        minutes = Minutes(
            question=case.id,
            text=case.input,
            status="no_quorum",
            held_at=session.now(),
            options=case.options,
            positions=positions,
            evidence=found,
        )
        count(session, brief, minutes)
        backing = [output for output in latest.values() if output.answer == minutes.answer]
        return Output(
            answer=minutes.answer or ABSTAIN, claims=[claim for output in backing for claim in output.claims]
        )


def _relevance(case: Case, answer: str) -> float:
    """From 0 to 1, how much of the expected answer the reply holds."""
    if case.options:
        return float(plain(answer) == plain(case.reference))
    if case.must_include:
        return float(np.mean([plain(each) in plain(answer) for each in case.must_include]))
    wanted = set(key_words(case.reference or case.input))
    return len(wanted & set(key_words(answer))) / max(len(wanted), 1)
