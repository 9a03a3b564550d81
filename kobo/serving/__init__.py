"""Live answers from the published results: credibility, calibration and pooling for calls made now."""
