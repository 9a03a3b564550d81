import json
import shlex

import pytest

PAIRS = "prompt,chosen,rejected\nA river?,Nile,Alps\nA lake?,,Nile\nA sea?,Baltic,Garda\n"


def saved(tmp_path, text, name="pairs.csv"):
    (path := tmp_path / name).write_text(text)
    return path


def talk(question, answer):
    return [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]


def test_a_bad_row_is_named_and_can_be_skipped_mended_and_imported(office, tmp_path):
    refusal = office.run("import", "reviews", saved(tmp_path, PAIRS), "--agent", "pm", status=2).stderr
    assert "line 3, column 'chosen': the value is missing" in refusal and not office.stored("review")

    said = office.run(*shlex.split(refusal.splitlines()[-1])[1:]).stderr
    assert "3 rows: 2 taken, 1 skipped as bad" in said and "`kobo export`" in said
    assert [each["agent"] for each in office.stored("review")] == ["pm"] * 4

    (rejects,) = (office.folder.root / "rejects").iterdir()
    rejects.write_bytes(rejects.read_bytes().replace(b"A lake?,,", b"A lake?,Garda,"))
    office.run("import", "reviews", rejects)
    mended = {each["draft"]: each["verdict"] for each in office.stored("review") if "lake" in each["prompt"]}
    assert mended == {"Garda": "approved", "Nile": "rejected"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("query,chosen,rejected\nQ,A,B\n", "prompt is missing. --map COLUMN=prompt names its column"),
        ("input,output_1,output_2,label\nQ,A,B,tie\n", "column 'label': 'tie' is not 1, 2, A or B"),
        ("prompt,chosen,rejected\nQ,Yes, it is,No\n", "'No' lies beyond the last column"),
    ],
)
def test_a_file_with_no_good_row_is_refused_with_the_cause(office, tmp_path, text, cause):
    refusal = office.run("import", "reviews", saved(tmp_path, text), "--skip-bad-rows", status=2).stderr
    assert cause in refusal


def test_a_row_that_ends_at_its_draft_is_an_approval(office, tmp_path):
    office.run("import", "reviews", saved(tmp_path, "prompt,response,revised\nQ,A\n"))
    assert [each["verdict"] for each in office.stored("review")] == ["approved"]


def test_rows_whose_prompts_disagree_are_named(office, tmp_path):
    rows = [
        {"prompt": "A river?", "chosen": talk("A river?", "Nile"), "rejected": talk("A river?", "Alps")},
        {"prompt": "A pond?", "chosen": talk("A lake?", "Garda"), "rejected": talk("A lake?", "Nile")},
        {"prompt": "A sea?", "chosen": talk("A sea?", "Baltic"), "rejected": talk("A hill?", "Nile")},
    ]
    said = office.run("import", "reviews", saved(tmp_path, json.dumps(rows), "pairs.json")).stderr
    assert "which is left out: 1, first on record 2" in said
    assert "no preference pair: 1, first on record 3" in said
    assert {each["prompt"] for each in office.stored("review")} == {
        "A river?",
        "A lake?",
        "A sea?",
        "A hill?",
    }


def test_an_export_says_what_it_left_out(office, tmp_path):
    office.run("import", "reviews", saved(tmp_path, "prompt,chosen,rejected\nQ,best,fair\nQ,fair,worst\n"))
    assert "judged both good and bad (2)" in office.run("export").stderr
