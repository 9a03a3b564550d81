"""The script and the notebook in examples/ run with no key, and give what they say that they give."""

import re
import runpy
import sys

import nbformat
import pytest
from manual_pages import CHECKOUT, is_shown
from nbclient import NotebookClient

pytestmark = pytest.mark.manual

SCRIPT = CHECKOUT / "examples" / "agent_loop.py"
NOTEBOOK = CHECKOUT / "examples" / "whom_to_trust.ipynb"


def outputs_of(notebook):
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return "\n".join(output.get("text") or output.data["text/plain"] for output in outputs)


def test_the_loop_learns_to_ask_fewer_agents_and_refuses_a_used_workspace(monkeypatch, capsys):
    # Two batches are enough to see routing start. The live-loop guide runs all six, from a shell.
    monkeypatch.setattr(sys, "argv", [SCRIPT.name, "--batches", "2"])

    runpy.run_path(str(SCRIPT), run_name="__main__")

    title, _, *lines = capsys.readouterr().out.splitlines()
    assert "simulated" in title
    _, calls, cost_usd, right, to_a_person = zip(
        *(map(float, line.replace("$", "").split()) for line in lines), strict=True
    )
    assert calls[0] == 3 * 50
    assert calls[1] < 0.8 * calls[0] and cost_usd[1] < cost_usd[0]
    assert min(right) >= 45
    assert to_a_person == (50, 50)

    with pytest.raises(SystemExit) as refusal:
        runpy.run_path(str(SCRIPT), run_name="__main__")

    assert refusal.value.code == 2
    assert "Name a new workspace with -w." in capsys.readouterr().err


def test_the_notebook_finds_each_specialist_and_gives_its_saved_outputs(tmp_path, kobo_home):
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    saved = outputs_of(notebook)

    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()

    printed = outputs_of(notebook)
    assert "No clear winner between lawyer and analyst." in printed
    assert "lawyer is clearly better than analyst." in printed
    assert "On law: yes" in printed and "On finance: no" in printed
    # Scores fade by the second, which can tip a rounded figure.
    assert is_shown(saved, printed, varying=[r"0\.\d+"]), f"Run and save the notebook again:\n{printed}"
    assert not kobo_home.exists()


def test_the_saved_notebook_was_run_from_the_top_and_names_no_folder_of_a_machine():
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]

    assert counts == list(range(1, len(counts) + 1))
    assert not re.search(r"(?<![\w<])/\w+/", outputs_of(notebook))
