"""The tables that judge each agent: its metrics, its baseline, and whether to keep it."""
