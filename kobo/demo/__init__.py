"""A simulated market and team whose true skills are known, so that KOBO's answers can be checked.

Only `kobo demo`, the tests and the benchmarks use it. Nothing that runs on real records belongs here.
"""
