"""A model file is data, and a bad one is named as such."""

import io
import pickle

import numpy as np
import pytest

from ccdd.concepts import model_file
from ccdd.concepts.errors import ConceptError
from ccdd.features.vocabulary import DEFAULT_PATH


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def refusal(path, data):
    path.write_bytes(data)
    with pytest.raises(ConceptError, match=path.name) as caught:
        model_file.load(path)
    return str(caught.value)


def altered(model_path, **changes):
    buffer = io.BytesIO()
    arrays = dict(np.load(model_path)) | changes
    np.savez(buffer, **{name: array for name, array in arrays.items() if array is not None})
    return buffer.getvalue()


def test_a_loaded_model_is_the_one_that_was_saved(model, model_path, examples):
    loaded = model_file.load(model_path)
    assert (loaded.probabilities(examples.pictures) == model.probabilities(examples.pictures)).all()
    assert model_file.fingerprint(loaded) == model_file.fingerprint(model)


def test_pickles_are_refused_unrun(model_path, tmp_path):
    trap = Touch(tmp_path / "ran")
    assert "not a model" in refusal(tmp_path / "model", pickle.dumps(trap))
    assert "damaged" in refusal(tmp_path / "model", altered(model_path, bias_fc=np.array(trap)))
    assert not trap.path.exists()


def test_foreign_files_and_other_formats_are_named(model_path, tmp_path):
    for foreign in b"", b"studio,football\n", DEFAULT_PATH.read_bytes():
        assert "not a model" in refusal(tmp_path / "model", foreign)
    assert "format is 2" in refusal(tmp_path / "model", altered(model_path, ccdd_concepts_format=2))
    with pytest.raises(ConceptError, match="is a directory"):
        model_file.load(tmp_path)


def test_any_array_that_is_missing_or_does_not_fit_is_damage(model_path, tmp_path):
    for name, array in np.load(model_path).items():
        if array.ndim:
            for wrong in None, array[..., 1:], array[None], np.full(array.shape, np.nan, np.float32):
                assert "damaged" in refusal(tmp_path / "model", altered(model_path, **{name: wrong})), name


def test_a_changed_byte_or_a_missing_end_never_gives_another_model(model, model_path, tmp_path):
    data, rng, path = model_path.read_bytes(), np.random.default_rng(0), tmp_path / "model"
    for at in [*rng.integers(len(data), size=30), *rng.integers(-1200, 600, size=300)]:
        changed = bytearray(data)
        changed[at] ^= rng.integers(1, 256)
        path.write_bytes(changed)
        try:
            loaded = model_file.load(path)
        except ConceptError:
            continue
        assert model_file.fingerprint(loaded) == model_file.fingerprint(model)
    assert "cut short" in refusal(path, data[: len(data) // 2])
