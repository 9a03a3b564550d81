"""Importers for other tools' logs. Each module or subpackage turns one tool's files into calls.

`registry` discovers them by their file names, so every module directly in this folder must define a
`TOOL`. Code that several tools share belongs in `common`.
"""
