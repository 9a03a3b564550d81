# How an agent's record becomes the chance that its next call is right.
model: credibility
trials: 20
seed: 0
# Each trial draws from one of these, in turn, so that it varies only what its method reads.
search:
  - credibility.method: [adaptive]
    adaptive.lasting_half_life_days: [180, 365, 730, 1461, 2922]
    adaptive.caution: [1, 4, 16]
    regimes.high_vix: [25, 30, 35]
    regimes.bull_return: [0.05, 0.10, 0.15]
    regimes.high_rate: [2, 3, 4]
  - credibility.method: [multi_factor]
    credibility.half_life_days: [30, 90, 180, 365, 730.5, 1461]
    credibility.trend_min_r2: [0.3, 0.5, 0.7]
    overrides.moderate_factor: [0.85, 0.95, 1.0]
    overrides.high_factor: [0.70, 0.85, 1.0]
    regimes.high_vix: [25, 30, 35]
    regimes.bull_return: [0.05, 0.10, 0.15]
    regimes.high_rate: [2, 3, 4]
