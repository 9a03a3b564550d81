"""Loading personas from YAML. A file in the workspace replaces the built-in persona of the same name."""

import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

import yaml
from pydantic import Field, ValidationError

from kobo.agents.verification.stated_numbers import numbers_stand_in
from kobo.base.errors import KoboError
from kobo.base.folder import Folder
from kobo.llm.gateway import Gateway, ModelFailed
from kobo.llm.replies import ReplyModel
from kobo.settings import Section, describe_problems

BUILT_IN = Path(__file__).parent
_GAMES_BEFORE_JUDGING = 10
_EXPLORED_SHARE = 0.15


class Persona(Section):
    name: str
    version: int = 1
    role: str = Field(min_length=1)
    risk: str = ""
    rules: list[str] = []
    examples: list[str] = []
    # These two shape only the wording, after the reasoning is done.
    tone: str = ""
    format: str = ""
    # The kinds of decision whose councils it joins, and the kinds of task that it drafts.
    decides: list[str] = []
    drafts: list[str] = []
    variants: dict[str, dict[Literal["role", "risk"], str]] = {}

    @property
    def prompt(self) -> str:
        parts = [
            self.role,
            self.risk,
            *(f"- {rule}" for rule in self.rules),
            *(f"Example: {each}" for each in self.examples),
        ]
        return "\n".join(filter(None, parts))

    def all_variants(self) -> dict[str, "Persona"]:
        """Return each variant by its label, which hashes the prompt so that an edit gets a new rating."""
        each = {"": self} | {
            f"{name}-": self.model_copy(update=dict(changes.items()))
            for name, changes in self.variants.items()
        }
        return {
            f"{name}v{self.version}-{_hash(persona.prompt)[:6]}": persona for name, persona in each.items()
        }

    def chosen(self, question: str, ratings: Mapping[str, tuple[float, int]]) -> tuple[str, "Persona"]:
        """Choose the variant for a question, epsilon-greedily by Elo rating, and return it with its label.

        Variants with too few games are tried first. The choice is the same each time for one question.
        """
        variants, lot = self.all_variants(), int(_hash(f"{self.name} {question}"), 16)
        untried = [label for label in variants if ratings.get(label, (0, 0))[1] < _GAMES_BEFORE_JUDGING]
        drawn_from = untried or (list(variants) if lot % 1000 < 1000 * _EXPLORED_SHARE else [])
        label = (
            drawn_from[lot // 1000 % len(drawn_from)]
            if drawn_from
            else max(variants, key=lambda each: ratings[each][0])
        )
        return label, variants[label]


class Styled(ReplyModel):
    text: str


class Sameness(ReplyModel):
    adds_a_claim: bool
    drops_a_claim: bool


def load_personas(folder: Folder) -> dict[str, Persona]:
    paths = {
        path.stem: path for place in (BUILT_IN, folder.personas) for path in sorted(place.glob("*.y*ml"))
    }
    return {name: _read(path) for name, path in paths.items()}


def styled(gateway: Gateway, name: str, persona: Persona, text: str) -> str:
    """Reword a text in the persona's voice, unless that would add or drop a claim, number or citation."""
    if not (persona.tone or persona.format):
        return text
    with suppress(ModelFailed):
        system = (
            "Reword the text. Keep every claim, number and [citation], and add none.\nTone: "
            f"{persona.tone}\nFormat: {persona.format}"
        )
        new = gateway.ask(f"style:{name}", system, {"text": text}, Styled, "t4").value.text
        if new != text and _keeps_numbers_and_citations(text, new):
            system = "Does the rewording add a claim that the original lacks, or drop one that it makes?"
            same = gateway.ask(
                f"style check:{name}", system, {"original": text, "rewording": new}, Sameness, "t3"
            ).value
            return text if same.adds_a_claim or same.drops_a_claim else new
    return text


def _keeps_numbers_and_citations(old: str, new: str) -> bool:
    cited_before, cited_now = (set(re.findall(r"\[[A-Z][\w.]*\]", text)) for text in (old, new))
    return cited_before == cited_now and numbers_stand_in(new, old) and numbers_stand_in(old, new)


def _read(path: Path) -> Persona:
    try:
        fields = yaml.safe_load(path.read_text(encoding="utf-8-sig"))
        return Persona.model_validate(
            {**fields, "name": path.stem} if isinstance(fields, dict) else {"name": path.stem}
        )
    except ValidationError as error:
        raise KoboError(f"{path}: {describe_problems(error)}") from None
    except (yaml.YAMLError, UnicodeDecodeError) as error:
        raise KoboError(f"{path} is not valid YAML: {error}") from None


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
