"""Facts about markets that need no ledger: the exchange's hours, and regimes."""
