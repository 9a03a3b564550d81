"""Importing market series and stock prices from FRED, Yahoo or files, and adjusting for stock splits.

Symbols, exchange hours and regimes belong in `kobo.market`.
"""
