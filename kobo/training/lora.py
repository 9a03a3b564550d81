"""Training a LoRA adapter with TRL, and measuring any adapter on rows that it was not trained on."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kobo.evals.golden_cases import STARTER
from kobo.llm.local_model import MAX_TOKENS, PROBE_FILE, LocalModel

_USEFUL_PROBE_AUC = 0.6
Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Measurements:
    # For each held-out row: the loss on the accepted answer, and whether that was likelier than the
    # rejected one.
    losses: np.ndarray
    prefers_chosen: np.ndarray
    # The loss on text unrelated to the training. A rise shows catastrophic forgetting.
    general_loss: float

    def figures(self) -> dict[str, float]:
        preference = (
            {"preference_accuracy": float(self.prefers_chosen.mean())} if len(self.prefers_chosen) else {}
        )
        return {"held_out_loss": float(self.losses.mean()), **preference, "general_loss": self.general_loss}


def train_adapter(base: str, sft: Rows, dpo: Rows, target: Path, steps: int, learning_rate: float) -> None:
    """Train one adapter by SFT and then DPO. DPO's reference is the model as SFT left it."""
    local = LocalModel(base)
    import torch
    from datasets import Dataset
    from peft import LoraConfig, get_peft_model
    from trl import DPOConfig, DPOTrainer, SFTConfig, SFTTrainer

    torch.manual_seed(0)
    model = get_peft_model(
        local.model, LoraConfig(r=8, lora_alpha=16, target_modules="all-linear", task_type="CAUSAL_LM")
    )
    has_gpu = torch.cuda.is_available()
    shared: dict[str, Any] = {
        "output_dir": str(target / "work"),
        "max_steps": steps,
        "max_length": MAX_TOKENS,
        "per_device_train_batch_size": 1,
        "gradient_accumulation_steps": 2,
        "gradient_checkpointing": has_gpu,
        "bf16": has_gpu,
        "use_cpu": not has_gpu,
        "report_to": "none",
        "save_strategy": "no",
    }
    if sft:
        # TRL has no weight for a row, so a row is repeated twice its weight.
        repeated = [
            {name: row[name] for name in ("prompt", "completion")}
            for row in sft
            for _ in range(round(2 * row["weight"]))
        ]
        SFTTrainer(
            model,
            args=SFTConfig(learning_rate=learning_rate, **shared),
            train_dataset=Dataset.from_list(repeated),
            processing_class=local.tokenizer,
        ).train()
    if dpo:
        DPOTrainer(
            model,
            args=DPOConfig(learning_rate=learning_rate / 4, **shared),
            train_dataset=Dataset.from_list(dpo),
            processing_class=local.tokenizer,
        ).train()
    model.save_pretrained(str(target), selected_adapters=["default"])


def measure(model: LocalModel, sft: Rows, dpo: Rows) -> Measurements:
    chosen, rejected = (
        np.array([model.read(row["prompt"], row[side][0]["content"])[0] for row in dpo])
        for side in ("chosen", "rejected")
    )
    accepted = [model.read(row["prompt"], row["completion"][0]["content"])[0] for row in sft]
    documents = [
        json.loads(line) for line in (STARTER / "documents.jsonl").read_text(encoding="utf-8").splitlines()
    ]
    general = [
        model.read([{"role": "user", "content": f"Write a note: {each['title']}"}], each["text"])[0]
        for each in documents
    ]
    return Measurements(np.array([*accepted, *chosen]), chosen < rejected, float(np.mean(general)))


def fit_probe(model: LocalModel, train: Rows, test: Rows, target: Path) -> float:
    """Fit a linear probe that tells accepted answers from rejected ones by their hidden states.

    Returns its AUC on the held-out pairs. The probe is saved only if that is high enough to be useful.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score
    from sklearn.preprocessing import StandardScaler

    states, later = (
        np.array(
            [
                model.read(row["prompt"], row[side][0]["content"])[1]
                for row in rows
                for side in ("rejected", "chosen")
            ]
        )
        for rows in (train, test)
    )
    scaler = StandardScaler().fit(states)
    probe = LogisticRegression(C=0.01, max_iter=1000).fit(scaler.transform(states), [0, 1] * len(train))
    auc = float(roc_auc_score([0, 1] * len(test), probe.decision_function(scaler.transform(later))))
    if auc >= _USEFUL_PROBE_AUC:
        weights = probe.coef_[0] / scaler.scale_
        saved = {
            "weights": weights.tolist(),
            "intercept": float(probe.intercept_[0] - weights @ scaler.mean_),
        }
        (target / PROBE_FILE).write_text(json.dumps(saved), encoding="utf-8")
    return auc
