# How a stated confidence becomes the chance that the call is right.
model: calibration
trials: 12
seed: 0
search:
  calibration.calibrator: [auto, platt, temperature, isotonic]
  calibration.prior_calls: [5, 20, 80]
