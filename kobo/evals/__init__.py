"""Evaluating KOBO's own agents: golden cases, the systems that are compared, and the metrics of their work.

Reading other tools' evaluation logs belongs in `kobo.importers`.
"""
