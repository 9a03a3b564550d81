"""Opt-in: set KOBO_TEST_GGUF to a chat model's file, with llama.cpp's llama-server on PATH."""

import os
import socket
import subprocess
import time
from contextlib import suppress
from urllib.request import urlopen

import pytest

pytestmark = pytest.mark.opt_in


def test_a_small_real_model_completes_a_council(office, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    office.configure(
        f'models.openai_url = "{url}/v1"',
        'models.openai_model = "small"',
        "models.prices = { small = [0, 0] }",
        "models.timeout_seconds = 600",
    )
    command = [
        "llama-server",
        "-m",
        os.environ["KOBO_TEST_GGUF"],
        "--port",
        str(port),
        "--temp",
        "0.3",
        "--seed",
        "0",
        "-c",
        "8192",
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(100):
                with suppress(OSError), urlopen(f"{url}/health"):
                    break
                time.sleep(0.3)
            minutes = office.workspace.council(
                "Which is larger?", ["a whale", "a mouse"], members=["pm", "critic", "research"]
            )
        finally:
            server.kill()
    print(minutes)
    assert minutes.status != "no_quorum" and len(office.stored("call")) == 3
    assert any("token_probability" in each.output.signals for each in minutes.positions if each.output)
