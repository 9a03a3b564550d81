"""The door to the ledger (`door.py`), and the rules that depend on what is already stored."""
