"""The agents that KOBO runs: councils, tasks, answers from memory, personas and the checks on their output.

Calling a model belongs in `kobo.llm`, and approving or reviewing the work in `kobo.oversight`.
"""
