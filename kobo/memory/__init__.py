"""What the team knows: documents and the ledger's records, indexed, linked and cited."""
