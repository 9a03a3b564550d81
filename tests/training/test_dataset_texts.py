import hashlib
import json
from itertools import product

import pandas as pd
import pytest

from kobo.base.errors import KoboError
from kobo.importers.chat_messages import plain_exchange
from kobo.importers.options import ImportOptions
from kobo.importers.preference_files import append_reviews, read_feedback
from kobo.ledger.store import Ledger
from kobo.oversight.reviewed_drafts import Example, read_examples
from kobo.training.datasets import dataset_rows


def example(prompt, verdict, draft, final="", day=1, was_found_wrong=False):
    final = final or (draft if verdict == "approved" else "")
    return Example(
        "t", "pm", verdict, f"2024-01-{day:02}", prompt, draft, final, (day,), None, was_found_wrong, False
    )


def pair(prompt, chosen, rejected, day=1):
    return [example(prompt, "approved", chosen, day=day), example(prompt, "rejected", rejected, day=day)]


def pairs_in(rows):
    return sorted(
        tuple(row.content[part][0]["content"] for part in ("prompt", "chosen", "rejected"))
        for row in rows
        if row.kind == "dpo"
    )


def good_and_bad(rows):
    good, bad = set(), set()
    for row, part in product(rows, ("completion", "chosen", "rejected")):
        if part in row.content:
            is_good = part != "rejected" and row.content.get("label", True)
            (good if is_good else bad).add(row.content[part][0]["content"])
    return good, bad


def chat(*texts):
    """Turns that end with the assistant's."""
    roles = ["user", "assistant"] * len(texts)
    return [{"role": role, "content": text} for role, text in zip(roles[-len(texts) :], texts, strict=True)]


def exported_pairs(ledger):
    with ledger.read() as reader:
        return pairs_in(dataset_rows(read_examples(reader), [])[0])


@pytest.mark.parametrize(
    "pairs",
    [
        [("What is 2*3?", "6", "5"), ("What is 2+3?", "5", "6")],
        [("Print in C#", "Console.Write", "puts"), ("Print in C++", "std::cout", "echo")],
        [("Define Polish", "Of Poland", "No idea"), ("Define polish", "To shine", "No idea")],
        [("Negate 5", "-5", "5")],
        [("Indent it", "if a:\n    b", "if a:\nb")],
    ],
)
def test_each_prompt_keeps_its_own_answers_however_little_sets_them_apart(pairs):
    rows, left_out = dataset_rows([each for texts in pairs for each in pair(*texts)], [])
    assert pairs_in(rows) == pairs and not left_out


def test_near_duplicate_prompts_share_a_split():
    prompts = ["What is 2+3?", *(f"Other {number}" for number in range(4)), "what is 2*3"]
    examples = [each for day, text in enumerate(prompts, 1) for each in pair(text, f"y{day}", f"n{day}", day)]
    tested = [row for row in dataset_rows(examples, [])[0] if row.split == "test"]
    assert pairs_in(tested) == [("What is 2+3?", "y1", "n1"), ("what is 2*3", "y6", "n6")]


def test_the_middle_of_a_ranking_is_left_out_and_its_ends_are_kept():
    rows, left_out = dataset_rows([*pair("P", "best", "fair"), *pair("P", "fair", "worst")], [])
    assert pairs_in(rows) == [("P", "best", "worst")] and good_and_bad(rows) == ({"best"}, {"worst"})
    assert left_out == {"judged both good and bad": 2}


def test_a_text_found_wrong_is_not_taught_through_another_approval_of_it():
    examples = [example("P", "approved", "six", was_found_wrong=True), example("P", "approved", "six")]
    assert dataset_rows(examples, [])[0] == []


def test_no_three_reviews_make_a_text_both_good_and_bad():
    verdicts = ("approved", "major_revision", "rejected")
    reviews = [example("P", *each) for each in product(verdicts, ("a", "b"), ("", "a", "b"))]
    taught = [good_and_bad(dataset_rows(three, [])[0]) for three in product(reviews, repeat=3)]
    assert not any(good & bad for good, bad in taught) and ({"a"}, {"b"}) in taught


@pytest.mark.parametrize(
    ("prompt", "answer", "plain"),
    [
        ("Q", chat("Q", "A"), ("Q", "A")),
        (chat("Q", "A")[:1], chat("A"), ("Q", "A")),
        ("Q", chat("A")[0], ("Q", "A")),
        ("", [{"from": "human", "value": "Q"}, {"from": "gpt", "value": "A"}], ("Q", "A")),
        ("Q", chat([{"type": "text", "text": "A"}, {"type": "image"}]), ("Q", "A")),
        ("Q", chat("Q", "A", "Why?", "So."), ("User: Q\n\nAssistant: A\n\nUser: Why?", "So.")),
        ([{"role": "system", "content": "S"}], chat("Q", "A"), ("System: S\n\nUser: Q", "A")),
        ([{"type": "text", "text": "Q"}], [{"type": "text", "text": "A"}], ("Q", "A")),
        ("", [{"role": "user", "parts": ["Q"]}, {"role": "model", "parts": [{"text": "A"}]}], ("Q", "A")),
        ("Q", {"role": "model", "parts": [{"text": "Hm", "thought": True}, {"text": "A"}]}, ("Q", "A")),
        ("Other", chat("Q", "A"), ("Q", "A")),
        (chat("Q", "A"), chat("Why?", "So."), ("User: Q\n\nAssistant: A\n\nUser: Why?", "So.")),
        ("Q", '[{"type": "text", "name": "age"}]', ("Q", '[{"type": "text", "name": "age"}]')),
        ("Q", chat("Q", '[{"type": "cat"}]'), ("Q", '[{"type": "cat"}]')),
        ("Q", '{"role": "admin", "content": "x"}', ("Q", '{"role": "admin", "content": "x"}')),
    ],
)
def test_chat_messages_become_plain_texts_and_other_json_stays(prompt, answer, plain):
    assert plain_exchange(*(x if isinstance(x, str) else json.dumps(x) for x in (prompt, answer))) == plain


@pytest.mark.parametrize("has_prompt", [True, False])
@pytest.mark.parametrize("suffix", ["json", "parquet", "csv"])
def test_pairs_of_messages_are_stored_and_exported_as_plain_texts(tmp_path, suffix, has_prompt):
    row = {"chosen": chat("A river?", "L'Isère"), "rejected": chat("A river?", "Alps")}
    frame = pd.DataFrame([row | ({"prompt": "A river?"} if has_prompt else {})])
    getattr(frame, f"to_{suffix}")(path := tmp_path / f"pairs.{suffix}")
    feedback = read_feedback(path, ImportOptions(), "pm")
    assert [each["draft"] for each in feedback.reviews] == ["L'Isère", "Alps"]
    feedback.write(ledger := Ledger(tmp_path / "ledger.sqlite"))
    assert exported_pairs(ledger) == [("A river?", "L'Isère", "Alps")]


def test_messages_that_end_in_no_answer_are_refused(tmp_path):
    (path := tmp_path / "a.json").write_text(
        json.dumps([{"prompt": "Q", "chosen": chat("Q", "A")[:1], "rejected": "B"}])
    )
    with pytest.raises(KoboError, match=r"record 1, column 'chosen': .* holds no answer"):
        read_feedback(path, ImportOptions(), "pm")


def test_pairs_stored_as_raw_json_export_as_plain_texts_and_are_not_doubled_by_a_second_import(tmp_path):
    row = {"prompt": chat("A lake?", "")[:1], "chosen": chat("Garda"), "rejected": chat("Nile")}
    stored = []
    for side, verdict in (("chosen", "approved"), ("rejected", "rejected")):
        fields = {"prompt": json.dumps(row["prompt"]), "draft": json.dumps(row[side]), "verdict": verdict}
        task = "feedback-" + hashlib.sha256(repr(tuple(fields.values())).encode()).hexdigest()[:16]
        stored.append(fields | {"task": task, "agent": "pm", "task_type": "imported"})
    with (ledger := Ledger(tmp_path / "ledger.sqlite")).write("import") as writer:
        append_reviews(writer, stored)
    assert exported_pairs(ledger) == [("A lake?", "Garda", "Nile")]
    (path := tmp_path / "pairs.json").write_text(json.dumps([row]))
    receipt = read_feedback(path, ImportOptions(), "pm").write(ledger).receipt
    assert (receipt.added["review"], receipt.corrected["review"]) == (0, 2)
    assert exported_pairs(ledger) == [("A lake?", "Garda", "Nile")]
