"""Datasets from graded calls, through dbt's grading and the assets' own steps."""

import json
from pathlib import Path

import pandas as pd
import pytest
from pipeline import Team

from kobo.admin.erasure import forget
from kobo.api_operations import Operations
from kobo.ledger.undo import undo
from kobo.training.session_export import export_all, export_reviews

TEMPLATED = "<bos><start_of_turn>user\nAsk<end_of_turn>\n<start_of_turn>model\n"


def datasets_of(team):
    return team.build().compute("finetune_datasets")["finetune_datasets"].drop(columns="computed_at")


def rows_of(datasets, kind, *splits):
    """Each row as a tuple of its texts and its weight or label."""
    files = datasets[(datasets["kind"] == kind) & datasets["split"].isin(splits or ["train", "test"])]
    rows = [json.loads(line) for path in files["path"] for line in Path(path).read_text().split("\n") if line]
    return [
        tuple(each[0]["content"] if isinstance(each, list) else each for each in row.values()) for row in rows
    ]


def take_calls(team, rows, **same):
    path = team.folder.root / "calls.jsonl"
    path.write_text("".join(json.dumps(same | row) + "\n" for row in rows))
    return team.take("calls", path)


def graded(question, agent, prompt, response, correct, **more):
    return {
        "question": question,
        "agent": agent,
        "prompt": prompt,
        "response": response,
        "correct": correct,
    } | more


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """One question for each rule, in one workspace because each build takes a second."""
    team = Team(tmp_path_factory.mktemp("mixed"))
    chat = json.dumps([{"role": "user", "content": "Ask"}])
    take_calls(
        team,
        [
            *(graded("tries", "a", "Tries", f"try {n}", int(n == 0), sample=n) for n in range(2)),
            graded("worded", "a", "One way", "right one way", 1, variant="v1"),
            graded("worded", "a", "Another way", "wrong another way", 0, variant="v2"),
            graded("monday", "a", "Will it rain?", "Rain.", 1),
            graded("tuesday", "a", "Will it rain?", "Rain.", 0),
            graded("tuesday", "b", "Will it rain?", "Dry.", 1),
            graded("wednesday", "b", "Will it rain?", "Snow.", 0),
            *(graded("many", f"m{n}", "Many", f"many {n}", n % 2) for n in range(12)),
            *(graded("twice", agent, "Twice", "the same", 1) for agent in "ab"),
            graded("half", "a", "Half", "unfit: half right", 0.5),
            graded("chance", "a", "Chance", "unfit: 51%", 1, probability=0.51),
            *(graded("doubt", "ab"[n], "Doubt", f"unfit: doubt {n}", n, answer="x") for n in range(2)),
            graded("mail", "a", "Answer ada@example.org", "Done.", 1),
            graded("mail", "b", "Answer ada@example.org", "unfit: ada@example.org", 0),
            graded("gold", "a", "Kept for testing!", "unfit: golden", 1),
            graded("chat", "a", TEMPLATED, "from a template", 1),
            graded("chat", "b", chat, json.dumps({"role": "assistant", "content": "from messages"}), 0),
        ],
    )
    (team.folder.root / "golden").mkdir()
    (team.folder.root / "golden" / "own.jsonl").write_text('{"id": "g", "input": "kept for testing"}')
    for question, agent, day, response, origin in [
        ("dated", "a", 1, "unfit: revised", None),
        ("dated", "a", 2, "revision", None),
        ("dated", "c", 1, "unfit: replay", "replay"),
        ("annulled", "a", 1, "unfit: void", None),
        ("open", "a", 1, "unfit: open", None),
    ]:
        said = {"answer": "x", "prompt": question, "response": response, "origin": origin}
        team.workspace.record_call(question, agent, f"2026-01-0{day}", **said)
    team.workspace.record_outcome("dated", "x", "2026-01-05")
    team.workspace.record_outcome("annulled", "void", "2026-01-05")
    take_calls(
        team,
        [
            {"question": "closed", "made_at": "2026-01-01", "correct": 0, "resolved_at": "2026-01-02"},
            graded("closed", "a", "Closed", "unfit: late", 1, made_at="2026-01-03", resolved_at="2026-01-04"),
        ],
        agent="a",
    )
    team.datasets = datasets_of(team)
    return team


def test_right_responses_are_learned_and_a_lucky_try_weighs_less(mixed):
    assert {row for row in rows_of(mixed.datasets, "calls/sft") if row[0] != "Many"} == {
        ("Tries", "try 0", 0.5),
        ("One way", "right one way", 1),
        ("Will it rain?", "Dry.", 1),
        ("Twice", "the same", 1),
        ("Answer [email address]", "Done.", 1),
        ("Ask", "from a template", 1),
        ("dated", "revision", 1),
    }


def test_a_pair_needs_one_question_and_one_prompt_and_a_question_gives_four_at_most(mixed):
    pairs = rows_of(mixed.datasets, "calls/dpo")
    assert {pair for pair in pairs if pair[0] != "Many"} == {
        ("Tries", "try 0", "try 1"),
        ("Ask", "from a template", "from messages"),
    }
    many = [int(text.split()[1]) for prompt, *texts in pairs if prompt == "Many" for text in texts]
    assert [n % 2 for n in many] == [1, 0] * 4 and len(set(many)) == 8


def test_the_unfit_go_nowhere_and_the_card_counts_them(mixed):
    assert set(mixed["calls"]["state"]) == {"graded", "superseded", "late", "replay", "void", "open"}
    labelled = rows_of(mixed.datasets, "calls/unpaired")
    assert ("Another way", "wrong another way", False) in labelled
    assert not [text for _, text, _ in labelled if text.startswith("unfit")]
    assert (
        "a doubtful grade (2), a duplicate (1), a golden case (1), a probability (1), "
        "graded both right and wrong (2), over the limit for one question (4), partly right (1), "
        "personal data (1)."
    ) in Path(mixed.datasets["path"][0]).with_name("README.md").read_text()


def test_the_command_gives_what_the_asset_gave_and_the_adapter_takes_none_of_it(mixed):
    datasets, triggers = export_all(mixed.workspace.session())
    pd.testing.assert_frame_equal(datasets, mixed.datasets)
    assert set(triggers["have"]) == {0} and export_reviews(mixed.workspace.session()).empty


def test_no_question_or_prompt_is_in_both_splits_and_reviews_keep_their_datasets(tmp_path):
    team = Team(tmp_path)
    for n in range(5):
        reviewed = {"task": f"t{n}", "prompt": f"old {4 - n}", "draft": f"draft {n}"}
        team.workspace.record_review(None, "pm", "approved", reviewed_at=f"2026-01-0{n + 1}", **reviewed)
    of_reviews = export_reviews(team.workspace.session())
    calls = [
        graded(
            f"{domain} {n}", "a", f"{domain} {n}", "Yes", 1, domain=domain, resolved_at=f"2026-{month}-1{n}"
        )
        for domain, month in (("old", "02"), ("new", "03"))
        for n in range(10)
    ]
    # The last question in other words, and its prompt under an early question.
    calls += [
        calls[-1] | {"agent": "b", "prompt": "reworded"},
        calls[10] | {"agent": "b", "prompt": "NEW 9?"},
    ]
    take_calls(team, calls, made_at="2026-01-01")
    datasets = datasets_of(team)
    tested = {row[0] for row in rows_of(datasets, "calls/sft", "test")}
    assert tested == {"old 0", "old 8", "old 9", "new 9", "reworded", "NEW 9?", "new 0"}
    pd.testing.assert_frame_equal(datasets[~datasets["kind"].str.startswith("calls/")], of_reviews)


def test_datasets_follow_a_corrected_outcome_an_undo_and_an_erasure(tmp_path):
    team, told = Team(tmp_path, now="2026-01-01"), []
    for agent, answer in (("Ada Byron", "4"), ("b", "5")):
        Operations(team.workspace).record_call("q", agent, answer, prompt="Sum?", response=f"It is {answer}.")
    assert export_all(team.workspace.session().renewed(told.append))[0].empty and "kobo refresh" in told[0]
    for team.now, outcome in (("2026-01-02", "4"), ("2026-01-03", "5")):
        team.workspace.record_outcome("q", outcome)
    mistake = take_calls(team, [graded("r", "b", "Other", "mistaken import", 1)])
    assert rows_of(datasets_of(team), "calls/dpo") == [("Sum?", "It is 5.", "It is 4.")]

    undo(team.ledger, mistake.receipt.entry_id)
    datasets, _ = export_all(team.workspace.session())
    assert rows_of(datasets, "calls/sft") == [("Sum?", "It is 5.", 1)]

    # The files do not hold the agent's name, so only their list of ledger rows leads to them.
    forget(team.folder, team.ledger, person="Ada Byron")
    assert {row.kind for row in datasets.itertuples() if Path(row.path).exists()} == {"calls/sft"}


def test_real_logs_give_the_pairs_that_their_grades_imply(tmp_path, real_data):
    table = pd.read_csv(real_data / "tool_logs" / "gsm8k_wide.csv", nrows=100)
    table.to_csv(tmp_path / "wide.csv", index=False)
    team = Team(tmp_path / "team")
    team.take("calls", tmp_path / "wide.csv", wide=True)
    agents = ["mistralai/Mixtral-8x7B-Instruct-v0.1", "gpt-4-1106-preview"]
    expected = {
        tuple(row[name].strip() for name in ("prompt", f"{right}_response", f"{wrong}_response"))
        for row in table.to_dict("records")
        for right, wrong in (agents, agents[::-1])
        if row[right] and not row[wrong]
    }
    assert len(expected) > 20 and set(rows_of(datasets_of(team), "calls/dpo")) == expected
