"""An open model with an optional LoRA adapter, run in this process. It needs the `train` extra."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from kobo.base.errors import KoboError
from kobo.base.extras import how_to_install

MAX_TOKENS = 512
PROBE_FILE = "probe.json"
Messages = list[dict[str, str]]


class LocalModel:
    def __init__(self, base: str, adapter: str = "") -> None:
        try:
            import torch
            from peft import PeftModel
            from transformers import AutoModelForCausalLM, AutoTokenizer
        except ImportError:
            raise KoboError(f"This needs torch, TRL and PEFT. {how_to_install('train')}") from None
        try:
            self.tokenizer: Any = AutoTokenizer.from_pretrained(base)
            precision = torch.bfloat16 if torch.cuda.is_available() else torch.float32
            model: Any = AutoModelForCausalLM.from_pretrained(base, dtype=precision, use_kernels=False)
            model = PeftModel.from_pretrained(model, adapter) if adapter else model
        except (OSError, ValueError) as error:
            raise KoboError(f"{adapter or base} could not be loaded: {error}") from None
        self.model = model.to("cuda" if torch.cuda.is_available() else "cpu").eval()
        probe = Path(adapter) / PROBE_FILE
        self._probe = json.loads(probe.read_text(encoding="utf-8")) if adapter and probe.exists() else None

    def read(self, prompt: Messages, answer: str) -> tuple[float, np.ndarray]:
        """Return the answer's mean loss per token, and its mean hidden state in the middle layer."""
        import torch

        asked = self._ids(prompt)[-MAX_TOKENS // 2 :]
        ids = torch.tensor(
            [(asked + self.tokenizer.encode(answer, add_special_tokens=False))[:MAX_TOKENS]],
            device=self.model.device,
        )
        labels = ids.clone()
        labels[:, : len(asked)] = -100
        with torch.inference_mode():
            result = self.model(ids, labels=labels, output_hidden_states=True)
        middle = result.hidden_states[len(result.hidden_states) // 2]
        return float(result.loss), middle[0, len(asked) :].mean(dim=0).float().cpu().numpy()

    def write(self, prompt: Messages, max_tokens: int) -> tuple[str, float | None]:
        """Return a generated answer, and the linear probe's confidence in it if there is a probe."""
        import torch

        ids = torch.tensor([self._ids(prompt)], device=self.model.device)
        made = self.model.generate(
            input_ids=ids, attention_mask=torch.ones_like(ids), max_new_tokens=max_tokens, do_sample=False
        )
        text = self.tokenizer.decode(made[0, ids.shape[1] :], skip_special_tokens=True)
        if self._probe is None or not text:
            return text, None
        return text, float(
            1 / (1 + np.exp(-self.read(prompt, text)[1] @ self._probe["weights"] - self._probe["intercept"]))
        )

    def _ids(self, prompt: Messages) -> list[int]:
        text = self.tokenizer.apply_chat_template(prompt, add_generation_prompt=True, tokenize=False)
        return self.tokenizer.encode(text, add_special_tokens=False)


open_local_model = cache(LocalModel)
