"""Ranks the photos and the moments of videos that a picture may come from."""

import math
from pathlib import Path

import numpy as np

from ccdd.errors import UnusableIndexError
from ccdd.features.palette import palette
from ccdd.features.signature import MIN_POINTS, PHOTO_QUOTA, query_signature
from ccdd.matching.placement import is_mirrored
from ccdd.matching.searcher import Searcher
from ccdd.stills.look_alikes import Stores, look_alikes
from ccdd.stills.moments import overlays
from ccdd.stills.overlay import Overlay
from ccdd.stills.probe import WORDS_PER_POINT, Probe
from ccdd.stills.results import DEFAULT_TOP, Finding, Outcome, Result
from ccdd.video.photo import UnreadablePhotoError, read_photo, to_grey
from ccdd.video.picture import Picture

# Keyframes have no palette, so they count as having the colours of an unrelated photo.
USUAL_COSINE = np.array([0.6], np.float32)
# An overlay that agrees better than chance, and yet is not verified, raises the likeness.
CHANCE_AGREEMENT, AGREEMENT_WEIGHT = 0.5, 4.0
LIKENESS_SCALE = 4.0


def find_picture(
    searcher: Searcher, stores: Stores, source: Path | bytes, query: str, top: int = DEFAULT_TOP
) -> Finding:
    """`query` is the picture's name. A bad picture or a lost shard is an outcome, not an exception."""
    try:
        rgb = read_photo(source)
    except UnreadablePhotoError as error:
        return Finding.unreadable(query, str(error))
    picture, vocabulary = Picture(0.0, 0.0, to_grey(rgb)), searcher.vocabulary
    signature = query_signature(picture.grey, vocabulary, PHOTO_QUOTA, WORDS_PER_POINT)
    if len(signature.mark_n) < MIN_POINTS:
        return Finding(query, "inconclusive", error="it shows too little to be recognised")
    probe = Probe.of(signature, palette(rgb), vocabulary)
    searcher.take_lapse()
    hits = searcher.search(probe.ballot)
    # Of each reference's keyframes, the best-voted one is entered last.
    guesses = {
        hit.reference.id: (hit.keyframe.time_s, probe.likeness(np.array([hit.votes]), USUAL_COSINE).item())
        for hit in reversed(hits)
    }
    laid = overlays(searcher, picture, signature, hits)
    lapse = searcher.take_lapse()
    try:
        guesses |= {name: (0.0, value) for name, value in look_alikes(stores, probe, vocabulary, top).items()}
    except UnusableIndexError as error:
        lapse = lapse or str(error)
    results = [_result(name, *guesses.get(name, (0.0, 0.0)), laid.get(name)) for name in {*guesses, *laid}]
    results.sort(key=lambda result: (-result.score, result.reference))
    return Finding(query, _outcome(results, lapse), tuple(results[:top]), lapse)


def _result(reference_id: str, time_s: float, likeness: float, overlay: Overlay | None) -> Result:
    if overlay and overlay.agreement > CHANCE_AGREEMENT:
        anchor = overlay.anchor
        time_s = 0.0 if anchor.reference.is_photo else anchor.reference_s
        if overlay.is_verified():
            # The likeness settles which of several near-duplicates is the nearest.
            score = 0.5 + 0.4 * overlay.agreement + 0.1 * _share(likeness)
            return Result(
                reference_id, round(time_s, 3), round(score, 4), True, is_mirrored(anchor.placement)
            )
        likeness += AGREEMENT_WEIGHT * (overlay.agreement - CHANCE_AGREEMENT)
    return Result(reference_id, round(time_s, 3), round(0.5 * _share(likeness), 4), False)


def _share(likeness: float) -> float:
    return math.tanh(likeness / LIKENESS_SCALE / 2)


def _outcome(results: list[Result], lapse: str | None) -> Outcome:
    if results and results[0].verified:
        return "match"
    return "inconclusive" if lapse else "similar" if results else "none"
