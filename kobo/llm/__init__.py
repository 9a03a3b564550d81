"""Calling language models: the gateway, providers, budgets, typed replies, embeddings and local models.

Prompts and what agents do with the replies belong in `kobo.agents`.
"""
