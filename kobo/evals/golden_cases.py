"""Golden cases: the starter set, a workspace's own files, and reviewed tasks that were made into cases."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from pydantic import Field, ValidationError

from kobo.base.errors import KoboError, unknown_name
from kobo.base.folder import Folder
from kobo.evals.tables import GOLDEN_PROMPTS
from kobo.ledger.reading import Reader
from kobo.ledger.store import Ledger
from kobo.oversight.reviewed_drafts import read_examples
from kobo.records.ledger_schema import GOLDEN
from kobo.settings import Section, describe_problems

STARTER = Path(__file__).parent / "starter"


class Case(Section):
    id: str
    group: str = "own"
    input: str = Field(min_length=1)
    options: list[str] = []
    # The right option, or a good answer.
    reference: str = ""
    must_include: list[str] = []
    # The ids of the documents that hold the answer.
    relevant: list[str] = []
    should_abstain: bool = False
    labelled_by: str = ""
    # A starter case is answered from the starter set's documents, and not from the workspace's.
    is_starter: bool = False


def read_cases(path: Path) -> list[Case]:
    cases = []
    try:
        for number, line in enumerate(path.read_text(encoding="utf-8-sig").split("\n"), 1):
            try:
                cases += [Case.model_validate_json(line)] if line.strip() else []
            except ValidationError as error:
                problems = describe_problems(error).replace("such setting", "such field")
                raise KoboError(f"{path}, line {number}: {problems}") from None
    except (OSError, UnicodeDecodeError) as error:
        raise KoboError(f"Cannot read {path}: {error}") from None
    return cases


def all_cases(folder: Folder, reader: Reader) -> list[Case]:
    starter = [case.model_copy(update={"is_starter": True}) for case in read_cases(STARTER / "cases.jsonl")]
    own = [case for path in sorted((folder.root / "golden").glob("*.jsonl")) for case in read_cases(path)]
    return [*starter, *own, *(Case.model_validate(each["case"]) for each in reader.current(GOLDEN))]


def read_golden_prompts(folder: Folder, reader: Reader) -> pd.DataFrame:
    return GOLDEN_PROMPTS.frame([(case.id, case.input) for case in all_cases(folder, reader)])


def chosen_cases(folder: Folder, reader: Reader, files: Sequence[Path]) -> list[Case]:
    """The cases in these files, or with no files all of the workspace's cases."""
    return [case for file in files for case in read_cases(file)] if files else all_cases(folder, reader)


def make_golden(ledger: Ledger, task: str) -> Case:
    """Store a task that a reviewer accepted as a golden case, with the accepted text as its reference."""
    with ledger.write("golden") as writer:
        accepted = {
            each.task: each for each in read_examples(writer) if each.final and not each.was_found_wrong
        }
        if task not in accepted:
            raise unknown_name("task with an accepted text", task, accepted)
        example = accepted[task]
        case = Case(
            id=task,
            input=example.prompt,
            reference=example.final,
            relevant=sorted(example.work.sources if example.work else ()),
            labelled_by="a reviewer",
        )
        writer.append(GOLDEN, [{"id": task, "case": case.model_dump(), "cites": [task, *case.relevant]}])
    return case
