"""A simulated market and team whose true skills are known, so that KOBO's answers can be checked."""
