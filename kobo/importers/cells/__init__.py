"""Parsing cells as people write them: dates, numbers and text."""
