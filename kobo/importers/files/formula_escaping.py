"""Escaping users' text so that a spreadsheet does not run it as a formula (CSV injection)."""

import re

# The columns that a rejects file puts before the original ones.
REJECTS_COLUMNS = ("rejected_line", "rejected_because")
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")
_NUMBER = re.compile(r"[+-]?[\d.,]+")


def as_spreadsheet_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def from_spreadsheet_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
