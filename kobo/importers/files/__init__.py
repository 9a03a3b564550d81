"""Opening a file of any format as rows of text, within the limits on size and memory.

Encodings, separators and file formats belong here. What the columns mean is decided in `tables`.
"""
