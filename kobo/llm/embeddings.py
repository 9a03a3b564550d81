"""Turning text into vectors of unit length, with a local ONNX model or an OpenAI-compatible server."""

import logging
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np

from kobo.llm.providers.clients import openai_client
from kobo.llm.providers.route import host_of
from kobo.settings import MemorySettings

_MAX_TOKENS = 256
_BATCH = 16


class Unavailable(Exception):
    """The embedding model could not be loaded or reached. The message says why."""


class Embedder(Protocol):
    def __call__(self, texts: Sequence[str]) -> np.ndarray: ...


def embedder_name(settings: MemorySettings) -> str:
    """Return the name that identifies an embedding model. Vectors of different models are not comparable."""
    return f"{settings.embeddings} {settings.embedding_model}"


def open_embedder(settings: MemorySettings) -> Embedder:
    return ServedEmbedder(settings) if settings.embeddings == "openai" else _local(settings.embedding_model)


def model_file(model: str, name: str) -> str:
    """Return the path of a model's file, from a local folder, the Hugging Face cache or a download."""
    if Path(model).is_dir():
        return str(Path(model) / name)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    cached = try_to_load_from_cache(model, name)
    return cached if isinstance(cached, str) else hf_hub_download(model, name)


class LocalEmbedder:
    def __init__(self, model: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        self._tokenizer = Tokenizer.from_file(model_file(model, "tokenizer.json"))
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._tokenizer.enable_padding()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0
        # Idle threads would otherwise spin, and slow the rest of a search.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(
            model_file(model, "onnx/model.onnx"), options, ["CPUExecutionProvider"]
        )

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        # Texts of like length share a batch, which saves most of the padding.
        order = np.argsort([len(text) for text in texts])
        batches = [
            self._batch([texts[each] for each in order[at : at + _BATCH]])
            for at in range(0, len(texts), _BATCH)
        ]
        return _unit(np.concatenate(batches)[np.argsort(order)])

    def _batch(self, texts: list[str]) -> np.ndarray:
        encoded = self._tokenizer.encode_batch(texts)
        ids, mask = (
            np.array([each.ids for each in encoded]),
            np.array([each.attention_mask for each in encoded]),
        )
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(
            None, {each.name: given[each.name] for each in self._session.get_inputs()}
        )[0]
        return (states * mask[..., None]).sum(axis=1)


@cache
def _local(model: str) -> LocalEmbedder:
    try:
        return LocalEmbedder(model)
    # The hub, the tokenizer and the runtime each raise their own kinds.
    except Exception as error:
        raise Unavailable(f"{model} could not be downloaded or loaded ({type(error).__name__})") from None


class ServedEmbedder:
    def __init__(self, settings: MemorySettings) -> None:
        key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not key and host_of(settings.embedding_url) in ("", "api.openai.com"):
            raise Unavailable("neither memory.embedding_url nor OPENAI_API_KEY is set, so nothing was sent")
        self._model = settings.embedding_model
        self._client = openai_client(settings.embedding_url, key, timeout=60)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        from openai import OpenAIError

        try:
            reply = self._client.embeddings.create(
                model=self._model, input=list(texts), encoding_format="float"
            )
        except OpenAIError as error:
            raise Unavailable(f"the embedding server failed ({type(error).__name__})") from None
        if len(reply.data) != len(texts):
            raise Unavailable("the embedding server left out some texts")
        return _unit(np.array([each.embedding for each in sorted(reply.data, key=lambda each: each.index)]))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return (vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)).astype(np.float32)
