"""Enriching memory with a model: entities and causes, descriptions of diagrams, summaries and facts."""

import hashlib
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kobo.agents.messages import Draft, Evidence, Line, shown
from kobo.agents.verification.verifier import CITING, Verifier
from kobo.importers.documents.formats import read_document
from kobo.importers.documents.importing import store_documents
from kobo.llm.budget import Budget
from kobo.llm.gateway import Gateway, ModelFailed
from kobo.llm.replies import ReplyModel, brief, few
from kobo.memory.index.opening import open_index
from kobo.memory.items import EPISODE
from kobo.memory.notes import note
from kobo.memory.summaries import summary_tree
from kobo.records.ledger_schema import DOCUMENT, EXTRACTION
from kobo.records.refusals import Refusal
from kobo.records.typed_records import Fields
from kobo.session import Session

_CHARACTERS_READ = 12_000
_EPISODES_AT_ONCE = 20
_IMAGES_PER_DOCUMENT, _IMAGE_SIDES = 10, (150, 1500)


class Cause(ReplyModel):
    cause: str = brief(80)
    effect: str = brief(80)


class Extraction(ReplyModel):
    entities: list[Line] = few(15)
    causes: list[Cause] = few(5)


class Description(ReplyModel):
    description: str = brief(1000)


class Enricher:
    """Enriches a workspace's memory. Each item is its own run, so a second pass pays only for what is new."""

    def __init__(self, session: Session) -> None:
        models = session.settings.models
        self._session, self.made = session, Counter[str]()
        self.budget = Budget(
            session.ledger, f"enrich:{session.now()}", models.run_budget_usd, models.month_budget_usd
        )

    def run(self) -> None:
        session = self._session
        session.gateway("enrich").require_model()
        session.memory.update()
        with open_index(session.folder) as index:
            view = session.memory.view(index)
            is_visible = view.visible(
                session.now(), session.settings.memory.episode_days, ["document", "decision", EPISODE]
            )
            sql = (
                "select chunks.id, item, doc_id, layer, text, has_prose from chunks join items on "
                "items.id = item where chunks.id in ({})"
            )
            rows = sorted(index.rows_among(sql, view.chunk[is_visible].tolist()))
            is_document = is_visible & (view.layer == view.layer_code.get("document", -2))
            branches = summary_tree(index, view, is_document).children if is_document.any() else []
        documents = {doc_id: item for _, item, doc_id, layer, _, _ in rows if layer == "document"}
        with session.ledger.read() as reader:
            originals = [each for each in reader.current(DOCUMENT, documents) if "cites" not in each]
        for fields in originals:
            with self._noting_failure():
                self._extract(fields, documents[fields["document"]])
                self._describe_diagrams(fields)
        for branch in (each for each in branches if each.documents > 1):
            sentences = [(leaf.doc_id, leaf.sentence) for leaf in branch.children or [branch]]
            with self._noting_failure():
                self._distil("summary", "Summarise what these passages have in common.", sentences)
        episodes = [
            (doc_id, text) for _, _, doc_id, layer, text, has_prose in rows if layer == EPISODE and has_prose
        ]
        for at in range(0, len(episodes), _EPISODES_AT_ONCE):
            with self._noting_failure():
                self._distil(
                    "fact",
                    "State the lasting facts in these events as claims.",
                    episodes[at : at + _EPISODES_AT_ONCE],
                )
        session.memory.update()

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except ModelFailed as error:
            self.made["failures"] += 1
            self._session.say(f"Left out, as {error}")

    def _gateway(self, basis: object, cites: list[str]) -> Gateway:
        gateway = self._session.gateway(
            f"enrich:{hashlib.sha256(repr(basis).encode()).hexdigest()[:24]}", self.budget
        )
        gateway.checkpoints.cite(cites)
        return gateway

    def _extract(self, fields: Fields, row: int) -> None:
        name, text = fields["document"], fields["text"][:_CHARACTERS_READ]
        system = (
            "List the people, teams, systems and products in the text, and each cause and its effect, "
            "in the text's own words."
        )
        found = (
            self._gateway((name, text), [name])
            .ask("extraction", system, {"evidence": text}, Extraction, "t3")
            .value
        )

        def is_there(*phrases: str) -> bool:
            return all(phrase and phrase.casefold() in text.casefold() for phrase in phrases)

        entities = [each for each in found.entities if is_there(each)]
        causes = [[each.cause, each.effect] for each in found.causes if is_there(each.cause, each.effect)]
        with self._session.ledger.write("enrichment") as writer:
            writer.append(
                EXTRACTION,
                [{"document": name, "row": row, "entities": entities, "causes": causes, "cites": [name]}],
            )
        self.made["extractions"] += writer.receipt.added.total()

    def _describe_diagrams(self, fields: Fields) -> None:
        name = fields["document"]
        for number, (page, png) in enumerate(_images(fields), 1):
            system = "Describe this diagram: its parts, their labels and how they connect."
            text = (
                self._gateway(png, [name])
                .ask("diagram", system, {"title": fields["title"]}, Description, png=png)
                .value.description
            )
            about = {
                "document": f"{name}#figure-{number}",
                "title": f"{fields['title']}, a figure on page {page}",
                "source": name,
            }
            self._store(
                "diagrams", about | {"text": text or "A figure.", "author": "a model", "cites": [name]}
            )

    def _distil(self, layer: str, task: str, passages: list[tuple[str, str]]) -> None:
        """Ask for a summary or facts from these passages, and store only the claims that are verified."""
        evidence = [
            Evidence(label=f"E{at}", doc_id=name, citation=name, text=text)
            for at, (name, text) in enumerate(passages, 1)
        ]
        gateway = self._gateway((layer, passages), [name for name, _ in passages])
        draft = gateway.ask(layer, f"{task}\n\n{CITING}", {"evidence": shown(evidence)}, Draft).value
        verified = (
            Verifier(self._session, gateway, self._session.now()).checked(layer, draft, evidence).verified
        )
        source_of = {each.label: each.doc_id for each in evidence}
        for claims in [[claim] for claim in verified] if layer == "fact" else [verified] * bool(verified):
            cites = sorted({source_of[claim.evidence or ""] for claim in claims})
            self._store(
                f"{layer} notes",
                note(" ".join(claim.text for claim in claims), layer, "a model", cites=cites),
            )

    def _store(self, what: str, fields: Fields) -> None:
        self.made[what] += store_documents(self._session.ledger, [fields]).receipt.added["document"]


def _images(fields: Fields) -> list[tuple[int, bytes]]:
    """Return the page number and PNG of each picture in a PDF, if its file still exists and is unchanged."""
    from pypdf import PdfReader

    found = []
    with suppress(Refusal, KeyError):
        if fields["format"] == "pdf" and read_document(Path(fields["path"]))["text"] == fields["text"]:
            for number, page in enumerate(PdfReader(fields["path"]).pages, 1):
                # pypdf cannot decode every kind of image.
                with suppress(Exception):
                    for picture in (
                        each.image
                        for each in page.images
                        if each.image and min(each.image.size) >= _IMAGE_SIDES[0]
                    ):
                        picture.thumbnail((_IMAGE_SIDES[1], _IMAGE_SIDES[1]))
                        picture.convert("RGB").save(content := io.BytesIO(), "png")
                        found.append((number, content.getvalue()))
    return found[:_IMAGES_PER_DOCUMENT]
