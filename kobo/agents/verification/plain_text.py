"""The form in which a claim, its quote and its passage are compared."""

import unicodedata


def plain(text: str) -> str:
    """Normalise a text for comparison: its case, spacing, quotes, dashes and Markdown emphasis."""
    marks = str.maketrans("‘’“”–—−", "''\"\"---", "*_`\u200b")
    return " ".join(unicodedata.normalize("NFKC", text).translate(marks).casefold().split())
