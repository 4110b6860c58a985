from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ccdd.errors import VocabularyError
from ccdd.features import signature
from ccdd.features import vocabulary as vocabularies
from ccdd.features.fsift import EXTRACTOR_VERSION, extract
from ccdd.features.vocabulary import CODE_BITS, DEFAULT_PATH, Vocabulary


@pytest.fixture(scope="module")
def regions(grey):
    return extract(grey, signature.REFERENCE_QUOTA)


@pytest.fixture(scope="module")
def reduced(vocabulary, regions):
    return vocabulary.reduce(regions.sift_nd)


def test_the_default_has_the_papers_size_and_fits_in_5_mb(vocabulary):
    assert vocabulary.word_count == 20_000
    assert vocabulary.flip_invariant
    assert DEFAULT_PATH.stat().st_size <= 5_000_000


def test_storing_changes_nothing(vocabulary):
    again = Vocabulary.from_bytes(vocabulary.to_bytes())
    assert again.fingerprint == vocabulary.fingerprint
    assert_array_equal(again.centres_wd, vocabulary.centres_wd)


def test_the_fingerprint_tells_vocabularies_apart(vocabulary):
    others = [
        replace(vocabulary, flip_invariant=np.array(False)),
        replace(vocabulary, idf_w=vocabulary.idf_w / 2),
    ]
    assert len({vocabulary.fingerprint, *(other.fingerprint for other in others)}) == 3


def test_the_quick_search_mostly_finds_the_nearest_word_and_ranks_by_distance(vocabulary, reduced):
    centres = vocabulary.centres_wd
    squared = (reduced**2).sum(axis=1)[:, None] - 2 * reduced @ centres.T + (centres**2).sum(axis=1)
    words = vocabulary.nearest_words(reduced, 3)
    assert (words[:, 0] == squared.argmin(axis=1)).mean() > 0.7
    assert (np.diff(np.take_along_axis(squared, words, axis=1)) > -1e-5).all()


def test_each_bit_of_a_code_compares_with_the_words_median(vocabulary, reduced):
    words = vocabulary.nearest_words(reduced[:20], 2)
    expected = [
        [sum(1 << b for b in range(CODE_BITS) if point[b] > vocabulary.medians_w32[word, b]) for word in own]
        for point, own in zip(reduced[:20], words, strict=True)
    ]
    assert vocabulary.codes(reduced[:20], words).tolist() == expected


def test_a_reconstruction_keeps_the_code_and_beats_the_bare_word(vocabulary, reduced):
    words = vocabulary.nearest_words(reduced, 1)
    codes = vocabulary.codes(reduced, words)
    rebuilt = vocabulary.reconstruct(words[:, 0], codes[:, 0])
    assert_array_equal(vocabulary.codes(rebuilt, words), codes)
    assert np.linalg.norm(rebuilt - reduced) < np.linalg.norm(vocabulary.centres_wd[words[:, 0]] - reduced)


def test_a_phrase_word_is_the_nearest_spin_centre(vocabulary, regions):
    distances = np.linalg.norm(regions.spin_nd[:, None] - vocabulary.spin_centres_ps, axis=2)
    chosen = distances[np.arange(len(distances)), vocabulary.phrase_words(regions.spin_nd)]
    assert_allclose(chosen, distances.min(axis=1), atol=1e-4)


def test_stored_points_keep_their_places(grey, vocabulary, regions, reduced):
    points = signature.reference_points(grey, vocabulary)
    order = np.argsort(vocabulary.nearest_words(reduced, 1)[:, 0], kind="stable")
    x, y, log_scale, angle = signature.point_geometry(points, regions.size_px).T
    assert_allclose(np.column_stack([x, y]), regions.xy_px_n2[order], atol=1)
    assert_allclose(np.exp(log_scale), regions.scale_px_n[order], rtol=0.02)
    assert_allclose(np.exp(1j * angle), np.exp(1j * regions.angle_rad_n[order]), atol=0.02)
    assert_array_equal(points["mark"] % 2, regions.flipped_n[order])


def test_a_mirrored_query_shares_words_and_codes_with_its_reference(grey, vocabulary):
    points = signature.reference_points(grey, vocabulary)

    def shared(picture):
        query = signature.query_signature(np.ascontiguousarray(picture), vocabulary)
        same_word = points["word"][:, None] == query.word_nk.ravel()
        near = np.bitwise_count(points["code"][:, None] ^ query.code_nk.ravel()) <= CODE_BITS // 8
        return (same_word & near).any(axis=1).mean()

    assert shared(grey[:, ::-1]) > 0.3
    assert shared(np.random.default_rng(0).integers(256, size=grey.shape, dtype=np.uint8)) < 0.05


def test_a_blank_picture_has_an_empty_signature(grey, vocabulary):
    assert len(signature.query_signature(np.zeros_like(grey), vocabulary).word_nk) == 0
    assert len(signature.reference_points(np.zeros_like(grey), vocabulary)) == 0


@pytest.mark.parametrize("content", [b"", b"words", DEFAULT_PATH.read_bytes()[:5000]], ids=len)
def test_another_file_is_refused_by_name(tmp_path, content):
    (tmp_path / "words.npz").write_bytes(content)
    with pytest.raises(VocabularyError, match=r"words\.npz.*not a vocabulary"):
        Vocabulary.load(tmp_path / "words.npz")


def test_a_vocabulary_of_another_extractor_is_refused(monkeypatch):
    monkeypatch.setattr(vocabularies, "EXTRACTOR_VERSION", EXTRACTOR_VERSION + 1)
    with pytest.raises(VocabularyError, match="extractor version"):
        Vocabulary.load()
