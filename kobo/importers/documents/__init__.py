"""Importing documents into memory: Markdown, text, HTML, PDF and JSON Lines."""
