"""Facts about markets that need no ledger: symbols' exchanges, their hours, publication times and regimes."""
