"""Evaluating agents: golden cases, the systems that are compared, and the metrics of their work."""
