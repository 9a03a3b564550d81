import json
from pathlib import Path

import pandas as pd
import pytest

from kobo.oversight.reviewed_drafts import read_examples
from kobo.training.preferences import team_preferences

LONG = "one two three four five six seven eight nine ten eleven twelve"


def exported(office):
    return {
        (row["kind"], row["split"]): row
        for row in json.loads(office.run("export", "--format", "json").stdout)
    }


def rows_of(listed, kind):
    paths = [Path(row["path"]) for (own, _), row in listed.items() if own == kind]
    return [json.loads(line) for path in paths for line in path.read_text().split("\n") if line]


def review(office, task, verdict, prompt, draft, final=None):
    office.workspace.record_review(
        None, "pm", verdict, task=task, prompt=prompt, draft=draft, final_text=final
    )


def test_real_feedback_becomes_datasets_with_a_stable_hash_and_no_leak(office, real_data):
    office.run("import", "reviews", real_data / "feedback")
    first = exported(office)
    assert "Nothing changed" in office.run("import", "reviews", real_data / "feedback").stderr
    assert exported(office) == first
    assert len(rows_of(first, "dpo")) > 150 and len(rows_of(first, "sft")) > 100
    # MT-bench ranks several answers to a prompt, so some both win and lose.
    good, bad = (
        {json.dumps([row["prompt"], row[part]]) for kind, part in parts for row in rows_of(first, kind)}
        for parts in ([("sft", "completion"), ("dpo", "chosen")], [("dpo", "rejected")])
    )
    assert not good & bad
    prompts = [
        {
            row["prompt"][0]["content"]
            for kind in ("sft", "dpo")
            for row in rows_of({key: each for key, each in first.items() if key[1] == split}, kind)
        }
        for split in ("train", "test")
    ]
    assert prompts[1] and not prompts[0] & prompts[1]


def test_each_verdict_goes_where_it_teaches_and_the_unfit_go_nowhere(office):
    review(office, "1", "approved", "A", "good")
    review(office, "2", "rejected", "A", "bad")
    review(office, "3", "minor_revision", "B", LONG, f"{LONG} more")
    review(office, "4", "rejected", "C", "lonely")
    review(office, "5", "approved", "D", "mail ada@example.org")
    review(office, "6", "approved", "A", "good")
    review(office, "7", "approved", "E", "kept for testing")
    office.run("eval", "--add", "7")
    office.run("task", "Found wrong")
    name = office.stored("task")[0]["task"]
    office.run("review", name, "--approve")
    assert len(rows_of(exported(office), "router")) == 1
    office.run("review", name, "--error", "minor")
    listed = exported(office)
    assert [(row["completion"][0]["content"][:4], row["weight"]) for row in rows_of(listed, "sft")] == [
        ("good", 1.5),
        ("one ", 1),
    ]
    assert [row["rejected"][0]["content"] for row in rows_of(listed, "dpo")] == ["bad", LONG]
    assert {row["completion"][0]["content"]: row["label"] for row in rows_of(listed, "unpaired")} == {
        "good": True,
        "lonely": False,
    }
    folder = Path(listed["dpo", "train"]["path"]).parent
    assert "personal data (1)" in (folder / "README.md").read_text()
    assert set(json.loads((folder / "openai_train.jsonl").read_text().split("\n")[0])) == {
        "input",
        "preferred_output",
        "non_preferred_output",
    }
    office.run("forget", "--person", "eleven twelve", "--yes")
    assert not (folder / "train.jsonl").exists()


def test_preferences_and_bias_are_learned_only_where_they_are_consistent(office):
    for number in range(12):
        review(
            office,
            str(number),
            "major_revision",
            f"P{number}",
            f"{LONG} {number % 2 or ''}",
            f"Short {'' if number % 2 else 7}",
        )
    questions = pd.DataFrame({"question": range(12), "outcome": "14", "options": None})
    calls = pd.concat(
        [questions.assign(agent="low", answer="10"), questions.assign(agent="fair", answer=["12", "16"] * 6)]
    )
    with office.ledger.read() as reader:
        found = team_preferences(read_examples(reader), calls, questions)
    assert found["advice"].tolist() == [
        "Write more briefly.",
        "Your estimates run low: the outcome is typically 1.40 times yours.",
    ]
    assert "12 of 12 edits" in found["evidence"][0]


@pytest.mark.opt_in
def test_a_real_adapter_is_trained_and_serves_and_a_worse_one_is_refused(office, real_data, tmp_path):
    import torch
    from datasets import load_dataset
    from peft import LoraConfig
    from safetensors.torch import load_file, save_file
    from trl import DPOConfig, DPOTrainer, KTOConfig, KTOTrainer, SFTConfig, SFTTrainer

    from kobo.agents.personas.loading import Styled
    from kobo.llm.local_model import LocalModel

    base = "HuggingFaceTB/SmolLM2-135M-Instruct"
    office.run("import", "reviews", real_data / "feedback")
    listed = exported(office)
    for kind, trainer, config in (
        ("sft", SFTTrainer, SFTConfig),
        ("dpo", DPOTrainer, DPOConfig),
        ("unpaired", KTOTrainer, KTOConfig),
    ):
        rows = load_dataset(
            "json", data_files=listed[kind, "train"]["path"], split="train", cache_dir=tmp_path
        )
        settings = config(tmp_path, use_cpu=True, bf16=False, report_to="none")
        local = LocalModel(base)
        options = {"train_dataset": rows, "processing_class": local.tokenizer, "peft_config": LoraConfig()}
        assert len(trainer(local.model, args=settings, **options).train_dataset) > 0.9 * len(rows)
    print(office.run("train", "--model", base, "--steps", 8, "--held-out", 20).stdout)
    adapter = Path(office.workspace.session().settings.models.t4_adapter)
    office.workspace.session().gateway("style").ask(
        "style", "Reword.", {"text": "The sky is blue."}, Styled, "t4"
    )
    assert "adapter" in {call["provider"] for call in office.stored("model_call")}

    (worse := tmp_path / "worse").mkdir()
    (worse / "adapter_config.json").write_bytes((adapter / "adapter_config.json").read_bytes())
    weights = load_file(adapter / "adapter_model.safetensors")
    save_file(
        {name: 0.1 * torch.randn_like(each) for name, each in weights.items()},
        worse / "adapter_model.safetensors",
    )
    assert (
        "is refused"
        in office.run("train", "--model", base, "--adapter", worse, "--held-out", 5, status=1).stderr
    )
    assert office.workspace.session().settings.models.t4_adapter == str(adapter)
