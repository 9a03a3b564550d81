"""The gates that a model's draft must pass: types, claim checks, chain of verification and confidence."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from kobo.agents.evidence import find_evidence
from kobo.agents.messages import Draft, Evidence, Line, NumberDraft, Output, question_again, shown
from kobo.agents.verification.claim_checks import Judge, check_claims, entailment_judge, without_repeats
from kobo.llm.gateway import Gateway, ModelFailed
from kobo.llm.replies import ReplyModel, few
from kobo.memory.keywords import key_words
from kobo.session import Session
from kobo.settings import GateSettings, Tier

_CLAIMS = (
    "Give a short `explanation` of your answer for its reader. "
    "Put each factual statement that your answer rests on in `claims`, with the id of one passage of "
    "`evidence` and an exact quote from it that holds every number you state. Anything that the evidence "
    "does not show goes in `assumptions`."
)
_CHECKS = (
    "In `checks`, give factual questions whose answers could overturn yours, worded so that they do not "
    "reveal it. In `open_questions`, ask for exactly what you would need to know."
)
CITING = f"{_CLAIMS} `confidence` is the chance, from 0 to 1, that your answer is right. {_CHECKS}"
_OF_A_NUMBER = {"estimate", "low", "high"}
AnyDraft = Draft | NumberDraft


class Verdicts(ReplyModel):
    supported: list[bool] = few(12)


class Findings(ReplyModel):
    answers: list[Line] = few(2)


class Contradictions(ReplyModel):
    contradictions: list[Line] = few(3)


@dataclass(frozen=True)
class Verifier:
    """Gets drafts from a model and checks them against the evidence that was known at `moment`."""

    session: Session
    gateway: Gateway
    moment: datetime

    @property
    def settings(self) -> GateSettings:
        return self.session.settings.gates

    def write(
        self,
        name: str,
        system: str,
        given: Mapping[str, Any],
        evidence: Sequence[Evidence],
        tier: Tier = "t2",
        choices: list[str] | None = None,
        guess: float = 0.0,
        prefix: str = "X",
        closing: Mapping[str, Any] | None = None,
        shape: type[AnyDraft] = Draft,
    ) -> Output:
        """Draft, check, and revise once if the checks object.

        `guess` is the chance that a blind guess is right. `prefix` starts the labels of passages that a
        second retrieval adds. The fields of `closing` end the prompt, after the evidence, and by
        default they repeat the question.
        """
        # Further samples only adjust a confidence, which an estimate does not have.
        citing, samples = (CITING, self.settings.samples) if shape is Draft else (f"{_CLAIMS} {_CHECKS}", 1)
        system, chosen = f"{system}\n\n{citing}", {"answer": choices} if choices else None

        def draft(step: str, passages: Sequence[Evidence], **more: Any) -> Any:
            prompt = {**given, "evidence": shown(passages), **more, **(closing or question_again(given))}
            return self.gateway.ask(f"{step}:{name}", system, prompt, shape, tier, chosen)

        with ThreadPoolExecutor(max(samples - 1, 1)) as pool:
            repeats = [pool.submit(draft, f"sample {number}", evidence) for number in range(1, samples)]
            answered = draft("draft", evidence)
            output = self.checked(name, answered.value, evidence)
            contradictions = self._contradictions(name, answered.value, evidence)
            more = self._second_retrieval(name, answered.value, output, evidence, prefix)
            if contradictions or more or output.flags:
                objections = [*output.flags, *contradictions]
                with suppress(ModelFailed):
                    answered = draft(
                        "revision",
                        [*evidence, *more],
                        your_draft=answered.value.model_dump(),
                        objections=objections,
                    )
                    is_changed = answered.value.answer != output.answer
                    output = self.checked(f"{name} revised", answered.value, [*evidence, *more])
                    contradictions = [] if is_changed else contradictions
            others = []
            for repeat in repeats:
                with suppress(ModelFailed):
                    others.append(repeat.result().value.answer)
        output.flags += [f"An independent check disagrees: {each}" for each in contradictions]
        if others:
            output.signals["consistency"] = sum(
                _agreement(output.answer, each, bool(choices)) for each in others
            ) / len(others)
        if answered.token_probability is not None:
            output.signals["token_probability"] = answered.token_probability
        output.more_evidence, output.model = more, answered.model
        return with_confidence(output, self.settings, guess)

    def checked(
        self, name: str, draft: AnyDraft, evidence: Sequence[Evidence], may_use_model: bool = True
    ) -> Output:
        """Check a draft's claims. An uncited claim becomes an assumption, and a failed one is flagged."""
        stated = without_repeats(draft.claims, evidence)
        claims = check_claims(stated, evidence, self._judge(name) if may_use_model else None)
        cited = [checked for checked, claim in zip(claims, stated, strict=True) if claim.evidence]
        assumed = [*draft.assumptions, *(claim.text for claim in stated if not claim.evidence)]
        return Output(
            answer=draft.answer,
            reasoning=draft.explanation,
            claims=cited,
            assumptions=list(dict.fromkeys(assumed)),
            open_questions=list(dict.fromkeys(draft.open_questions)),
            flags=[f'"{claim.text}": {claim.problem}.' for claim in cited if not claim.is_verified],
            stated_confidence=draft.confidence,
            confidence=draft.confidence,
            signals={"coverage": sum(claim.is_verified for claim in claims) / max(len(claims), 1)}
            if evidence or claims
            else {},
            **draft.model_dump(include=_OF_A_NUMBER),
        )

    def _judge(self, name: str) -> Judge | None:
        if self.settings.entailment_model:
            return entailment_judge(self.settings.entailment_model)

        def judge(pairs: Sequence[tuple[str, str]]) -> list[bool]:
            system = "For each pair, in order, say whether the passage by itself fully supports the claim."
            given = {"pairs": [{"claim": claim, "evidence": passage} for claim, passage in pairs]}
            with suppress(ModelFailed):
                verdicts = self.gateway.ask(f"judge:{name}", system, given, Verdicts, "t3").value.supported
                if len(verdicts) == len(pairs):
                    return verdicts
            return [False] * len(pairs)

        return judge if self.gateway.has_model else None

    def _contradictions(self, name: str, draft: AnyDraft, evidence: Sequence[Evidence]) -> list[str]:
        """Return what contradicts the draft, by chain of verification.

        The draft's check questions are answered by a call that never sees the draft.
        """
        if not (self.settings.verifies and draft.checks and evidence):
            return []
        try:
            system = "Answer each question, in order, from the evidence alone. Say so where it is silent."
            given = {"evidence": shown(evidence), "questions": draft.checks}
            found = self.gateway.ask(f"verify:{name}", system, given, Findings, "t3").value.answers
            system = "List each finding that contradicts the draft. Silence is no contradiction."
            compared = {
                "draft": draft.model_dump(include={"answer", "explanation", *_OF_A_NUMBER}),
                "findings": list(zip(draft.checks, found, strict=False)),
            }
            return self.gateway.ask(
                f"compare:{name}", system, compared, Contradictions, "t3"
            ).value.contradictions
        except ModelFailed:
            return ["it could not be made, so the draft is unconfirmed."]

    def _second_retrieval(
        self, name: str, draft: AnyDraft, output: Output, evidence: Sequence[Evidence], prefix: str
    ) -> list[Evidence]:
        """Search for more evidence on the claims that are unverified or have low confidence."""
        sure = {claim.text for claim in output.verified}
        doubtful = [
            claim.text
            for claim in draft.claims
            if claim.text not in sure
            or (claim.confidence is not None and claim.confidence < self.settings.low_claim_confidence)
        ]
        checkpoints = self.gateway.checkpoints
        if not (query := " ".join(doubtful).strip()):
            return []
        return checkpoints.once(
            f"second retrieval:{name}",
            list[Evidence],
            lambda: find_evidence(self.session, checkpoints, query, self.moment, 3, prefix, known=evidence),
        )


def with_confidence(output: Output, settings: GateSettings, guess: float = 0.0) -> Output:
    """Set the output's confidence: the stated one, shrunk toward `guess` where the signals are weak.

    The signals never raise it, so a well-cited 55% is still 55%.
    """
    output.signals["unflagged"] = 0.5 ** len(output.flags)
    weights = {name: getattr(settings, f"{name}_weight") for name in output.signals}
    support = sum(weights[name] * value for name, value in output.signals.items()) / (
        sum(weights.values()) or 1
    )
    stated = output.stated_confidence
    output.confidence = None if stated is None else round(min(stated, guess + (stated - guess) * support), 6)
    return output


def _agreement(one: str, other: str, is_choice: bool) -> float:
    own, theirs = set(key_words(one)), set(key_words(other))
    return (
        float(one == other)
        if is_choice or not (own and theirs)
        else len(own & theirs) / min(len(own), len(theirs))
    )
