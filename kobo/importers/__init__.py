"""Reading outside data into records: tables, other tools' logs, documents, market feeds and the inbox.

The record types are in `kobo.records`, and the rules that depend on what is already stored are in
`kobo.recording`.
"""
