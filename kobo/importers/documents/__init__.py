"""Importing documents into the ledger: Markdown, text, code, HTML, PDF and JSON Lines.

Chunking, indexing and searching them belong in `kobo.memory`.
"""
