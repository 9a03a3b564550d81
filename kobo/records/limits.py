"""Limits on what a record may hold. They are far above real use, and catch a runaway value."""

MAX_ROW_CHARACTERS = 10**7
MAX_AGENTS_ON_A_QUESTION = 1_000
MAX_HORIZON_DAYS = 25_000
# Of money, sizes, costs, times, weights and prices. Their products, squares and sums then stay finite.
MAX_AMOUNT = 1e18
YEARS = range(1800, 2200)

TOO_LONG = f"is longer than the limit of {MAX_ROW_CHARACTERS:,} characters"
TOO_LARGE = f"is too large: the limit is {MAX_AMOUNT:g} either side of zero"
