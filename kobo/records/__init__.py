"""Rules about records that need no ledger: question ids, answer matching, context and which calls stand."""
