"""The numbers in docs/reference/limits.md are those that the code enforces."""

import re
from pathlib import Path

import pytest
from manual_pages import CHECKOUT

from kobo import api_operations
from kobo.agents.council.members import MAX_MEMBERS
from kobo.agents.tasks import mcp_client, running
from kobo.importers import table_or_log
from kobo.importers.documents import formats
from kobo.importers.files import json_size
from kobo.importers.files import limits as files
from kobo.importers.tools.common import values
from kobo.memory import query
from kobo.records import limits as records
from kobo.records import person_names
from kobo.records.context import MAX_TAGS
from kobo.records.forecast_values import MAX_LEVELS
from kobo.results.credibility import outlook
from kobo.tuning.experiments import Experiment
from kobo.web import guard, uploads
from kobo.web.pages import sign_in, uploading

PAGE = CHECKOUT / "docs" / "reference" / "limits.md"
UNITS = {"": 1, "million": 10**6, "GB": 10**9}
MARKS = json_size._BYTES_OF_MARK.values()

# Each row of the page, by the words that it starts with.
LIMITS = {
    "Size": [files.MAX_FILE_BYTES],
    "Unpacked size": [files.MAX_UNPACKED_BYTES],
    "Memory once read": [files.MAX_MEMORY_BYTES],
    "Rows in a file": [files.MAX_ROWS],
    "Columns": [files.MAX_COLUMNS],
    "Cells": [files.MAX_CELLS],
    "Levels of nesting": [files.MAX_NESTING],
    "Characters in a row": [records.MAX_ROW_CHARACTERS],
    "Agents on one question": [records.MAX_AGENTS_ON_A_QUESTION],
    "Tags on one call": [MAX_TAGS],
    "Quantiles": [MAX_LEVELS],
    "A pnl": [records.MAX_AMOUNT],
    "The smallest price": [files.MIN_PRICE],
    "A market question's horizon": [records.MAX_HORIZON_DAYS],
    "The year": [records.YEARS[0], records.YEARS[-1]],
    "Characters in a prompt": [table_or_log._LONGEST_TEXT],
    "Tags taken from": [values._MOST_TAGS],
    "Characters in a tag": [values._LONGEST_TAG],
    "Bytes in a request": [guard.MAX_REQUEST_BYTES],
    "Files in an upload": [uploads.MOST_FILES],
    "Total size of an upload": [files.MAX_FILE_BYTES],
    "Bytes in the name": [uploads._LONGEST_NAME_BYTES],
    "Fields in the form": [uploading._MOST_FIELDS],
    "Characters in the name given at sign-in": [sign_in._LONGEST_NAME],
    "The fewest characters in a token": [guard._SHORTEST_TOKEN],
    "Rows asked": [api_operations._MOST_ROWS],
    "Passages asked": [api_operations._MOST_PASSAGES],
    "How far ahead": [outlook._LONGEST_HORIZON_DAYS],
    "Distinct keywords": [query._MAX_TERMS],
    "Members": [MAX_MEMBERS],
    "Characters in a goal": [running._MAX_GOAL_CHARACTERS],
    "Characters in the result": [mcp_client._RESULT_CHARACTERS],
    "Pages in": [mcp_client._MAX_PAGES],
    "Trials": [rule.le for rule in Experiment.model_fields["trials"].metadata if hasattr(rule, "le")],
    "The fewest characters in a name": [person_names._SHORTEST_NAME],
}
ESTIMATES = {
    "Any table": [files.ROW_BYTES, files._POINTER_BYTES, files.VALUE_BYTES],
    "JSON": [min(MARKS), max(MARKS)],
    "A document": [formats._TEXT_BYTES, formats._TAG_BYTES, formats._YAML_BYTES],
    "A workbook": [],
    "Parquet": [],
}


def table_on_page(place):
    """The rows of that table, without its header."""
    table = re.findall(r"(?:^\|.*\n)+", PAGE.read_text(encoding="utf-8"), re.MULTILINE)[place]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]


def numbers_in(cell):
    found = re.findall(r"(\d[\d,]*(?:e-?\d+)?) ?(million|GB)?", cell)
    return [float(digits.replace(",", "")) * UNITS[unit] for digits, unit in found]


@pytest.mark.parametrize(("place", "column", "in_code"), [(0, 1, LIMITS), (1, 0, ESTIMATES)])
def test_each_row_gives_the_number_in_the_code(place, column, in_code):
    on_page = [
        (
            next((start for start in in_code if row[column].startswith(start)), row),
            numbers_in(row[column + 1]),
        )
        for row in table_on_page(place)
    ]
    assert on_page == list(in_code.items())


@pytest.mark.parametrize("module", [files, records], ids=lambda module: module.__name__)
def test_a_new_limit_on_files_or_records_needs_a_row(module):
    limits = [name for name in vars(module) if name.startswith(("MAX_", "MIN_"))]
    checked = set(re.findall(r"\b(?:files|records)\.(\w+)", Path(__file__).read_text(encoding="utf-8")))
    assert set(limits) <= checked
