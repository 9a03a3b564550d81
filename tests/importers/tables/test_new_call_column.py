"""A column that is added to the schema of calls is understood by the code that reshapes tables."""

import subprocess
import sys

# It runs in a process of its own, because the modules read the schema as they are imported.
WITH_A_NEW_COLUMN = """
from pathlib import Path

from kobo.importers.tables.schemas import RECORD_SCHEMAS, Column

RECORD_SCHEMAS["calls"].columns["energy_joules"] = Column("amount", guesses="energy")

from kobo.recording.findings import Findings
from kobo.importers.options import ImportOptions
from kobo.importers.tables.column_guesses import settle_guesses
from kobo.importers.tables.table import Table
from kobo.importers.tables.wide import agent_columns

wide = Table(Path("log.csv"), ["question", "owl", "owl_energy"], {"question": 0}, [["q"], ["1"], ["35"]], [2])
print(agent_columns(wide, ImportOptions()))

long, findings = Table(Path("log.csv"), ["energy"], {"energy_joules": 0}, [["lots"]], [2]), Findings()
settle_guesses(long, "calls", ["energy_joules"], ImportOptions(), findings)
print(*findings.notices)
"""


def test_a_new_amount_is_found_for_each_agent_and_checked_when_guessed():
    output = subprocess.check_output([sys.executable, "-c", WITH_A_NEW_COLUMN], text=True)
    agents, notice = output.splitlines()
    assert agents == str({"owl": {"energy_joules": 2, "correct": 1}})
    assert "'energy' is left out: it is not all amounts" in notice
