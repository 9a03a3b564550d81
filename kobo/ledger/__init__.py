"""The ledger, KOBO's only source of truth: append-only records, protected by a chain of hashes.

Each write stores its records as rows, and adds one audit entry whose hash covers those rows and the entry
before it. Rows with the same key are versions of one record.

Storage, migrations, verification, undo and erasure belong here. What a record holds is defined in
`kobo.records`, and whether it may be stored is decided in `kobo.recording`.
"""
