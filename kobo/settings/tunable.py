"""Which settings a search may change, for each model that `kobo tune` knows."""

# A setting belongs to a model if its dotted name begins with one of these.
TUNABLE = {
    "credibility": ("credibility.", "adaptive.", "overrides.", "regimes."),
    "calibration": ("calibration.calibrator", "calibration.prior_calls"),
    "pooling": ("pooling.method",),
}
