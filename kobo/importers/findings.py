"""Temporary: the old import path."""

from kobo.recording.findings import Findings, Problem
from kobo.records.refusals import BadValue as BadCell
from kobo.records.refusals import Fix, Refusal, quoted

__all__ = ["BadCell", "Findings", "Fix", "Problem", "Refusal", "quoted"]
