"""What a record is, and the rules about it that need no ledger.

That is the typed records and their fields, question kinds and ids, and answer matching. Rules that depend on
what is already stored belong in `kobo.recording`.
"""
