import numpy as np

from kobo.scoring.credibility.ties import are_tied


def test_scores_tie_within_their_half_widths_in_quadrature_and_an_unrated_one_never_does():
    score, half_width = np.array([0.5, 0.549, 0.551, np.nan]), np.array([0.03, 0.04, 0.04, np.nan])
    ties = np.array([are_tied(n, score, score - half_width, score + half_width) for n in range(len(score))])
    assert [np.flatnonzero(row).tolist() for row in ties] == [[1], [0, 2], [1], []]
