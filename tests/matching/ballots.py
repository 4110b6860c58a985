"""Ballots that cost no picture."""

import numpy as np

from ccdd.features.signature import Signature
from ccdd.matching.stages import ALL_STAGES
from ccdd.matching.votes import Ballot


def ballot_for(keyframes, vocabulary):
    """That of a query which shows all the points of these reference keyframes."""
    points = np.concatenate([keyframe.points for keyframe in keyframes])
    words, codes = (np.repeat(points[name][:, None], 3, axis=1) for name in ("word", "code"))
    signature = Signature((480, 270), None, None, words.astype(int), codes, points["mark"])
    return Ballot.of(signature, vocabulary.idf_w, ALL_STAGES)
