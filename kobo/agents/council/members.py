"""Who sits on a council: personas, rule-based analysts and a user's own functions."""

import importlib
import re
import runpy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from kobo.agents.council import analysts
from kobo.agents.guidance import variant_ratings
from kobo.agents.messages import Evidence
from kobo.agents.personas.loading import Persona, load_personas
from kobo.base.errors import KoboError, unknown_name
from kobo.records.field_rules import clean_agent
from kobo.records.refusals import BadValue, FieldRefusal
from kobo.serving.market_history import MarketView
from kobo.session import Session

MAX_MEMBERS = 16
_TOPIC_CUES = {
    "legal": r"legal|contract|licen[cs]e|complian|regulat|gdpr|lawsuit|privacy",
    "financial": r"budget|pric(e|ing)|revenue|cost|invest|fund|cash|margin|salar",
    "technical": r"architect|database|api\b|deploy|migrat|infra|code|server|security|dns|framework",
    "marketing": r"marketing|campaign|brand|audience|advert|growth|channel",
    "product": r"product|feature|launch|ship|roadmap|users?\b|design|release",
}


@dataclass(frozen=True)
class Brief:
    """What a member's function is given."""

    question: str
    text: str
    # Empty when the council asks for proposals.
    options: tuple[str, ...]
    as_of: datetime
    context: Mapping[str, str]
    evidence: tuple[Evidence, ...]
    market: MarketView | None
    horizon_days: int | None
    # Whether the question asks for a number, which has no options, and what that is measured in.
    is_number: bool = False
    unit: str | None = None


@dataclass(frozen=True)
class Member:
    name: str
    variant: str | None = None
    persona: Persona | None = None
    function: Callable[[Brief], Any] | None = None

    @property
    def is_rule_based(self) -> bool:
        return self.persona is None and self.function is None


MemberSpec = str | Callable[[Brief], Any]


def topic_of(text: str) -> str:
    """The kind of decision that a question's words suggest, which picks the personas who sit on it."""
    counts = {kind: len(re.findall(rf"\b(?:{cues})", text, re.I)) for kind, cues in _TOPIC_CUES.items()}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else "general"


def choose_members(
    session: Session, question: str, kind: str, named: Sequence[MemberSpec], has_model: bool
) -> list[Member]:
    personas = load_personas(session.folder)
    kinds = {
        "market",
        *session.settings.council.members,
        *(each for persona in personas.values() for each in persona.decides),
    }
    if kind not in kinds:
        raise unknown_name("kind of decision", kind, kinds)
    if not (specs := list(named or session.settings.council.members.get(kind, ()))):
        specs = [*analysts.ANALYSTS] if kind == "market" else []
        specs += [
            name
            for name, persona in personas.items()
            if kind in persona.decides and (has_model or kind != "market")
        ]
    members = [_member(session, spec, personas, question) for spec in specs]
    for member in members:
        try:
            clean_agent(member.name)
        except BadValue as error:
            raise FieldRefusal("member", member.name, str(error)) from None
    if len({member.name for member in members}) < len(members) or len(members) > MAX_MEMBERS:
        raise KoboError(f"A council has at most {MAX_MEMBERS} members, each with a name of its own.")
    if kind != "market" and any(member.is_rule_based for member in members):
        raise KoboError("The rule-based analysts need a question with --symbol and --horizon-days.")
    return members


def _member(session: Session, spec: MemberSpec, personas: Mapping[str, Persona], question: str) -> Member:
    if callable(spec):
        return Member(getattr(spec, "__name__", type(spec).__name__), function=spec)
    if spec in personas:
        return Member(spec, *personas[spec].chosen(question, variant_ratings(session, spec)))
    if spec in analysts.ANALYSTS:
        return Member(spec, analysts.VARIANT)
    if ":" not in spec:
        raise unknown_name("member", spec, [*personas, *analysts.ANALYSTS, "FILE.py:FUNCTION"])
    return Member(spec.rpartition(":")[2], function=load_function(spec, session))


def load_function(spec: str, session: Session) -> Callable[..., Any]:
    """Load a user's function: `module:name`, or `file.py:name` with the file here or in the workspace."""
    place, _, name = spec.rpartition(":")
    try:
        if place.endswith(".py"):
            in_workspace = session.folder.root / place
            return runpy.run_path(str(in_workspace if in_workspace.exists() else place))[name]
        return getattr(importlib.import_module(place), name)
    except (KeyError, AttributeError) as error:
        raise KoboError(f"Cannot load {spec}: it has no {error}.") from None
    # The user's module may raise anything.
    except Exception as error:
        raise KoboError(f"Cannot load {spec}: {type(error).__name__}: {error}") from None
