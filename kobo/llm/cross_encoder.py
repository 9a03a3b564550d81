"""Cross-encoders, which score a pair of texts, for reranking and entailment. They need the `train` extra."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from kobo.base.errors import KoboError
from kobo.base.extras import how_to_install

_BATCH = 16


class CrossEncoder:
    def __init__(self, model: str) -> None:
        try:
            from transformers import AutoModelForSequenceClassification, AutoTokenizer

            self._tokenizer = AutoTokenizer.from_pretrained(model)
            self._model = AutoModelForSequenceClassification.from_pretrained(model, use_kernels=False).eval()
        except ImportError:
            raise KoboError(
                f"{model} needs torch. {how_to_install('train')} Or take the model out of kobo.toml."
            ) from None
        except (OSError, ValueError) as error:
            raise KoboError(f"{model} could not be downloaded or loaded: {error}") from None
        self.labels = [label.lower() for _, label in sorted(self._model.config.id2label.items())]

    def __call__(self, firsts: Sequence[str], seconds: Sequence[str]) -> np.ndarray:
        """Return the logits of each label for each pair of texts."""
        import torch

        parts = []
        for at in range(0, len(firsts), _BATCH):
            pairs = list(firsts[at : at + _BATCH]), list(seconds[at : at + _BATCH])
            with torch.inference_mode():
                given = self._tokenizer(
                    *pairs, padding=True, truncation=True, max_length=384, return_tensors="pt"
                )
                parts.append(self._model(**given).logits.float().numpy())
        return np.concatenate(parts)


open_cross_encoder = cache(CrossEncoder)
