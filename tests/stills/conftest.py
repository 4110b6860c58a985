import shutil

import numpy as np
import pytest

from ccdd.demo import footage
from ccdd.index.store import open_store
from ccdd.ingest.adding import add_files
from tests.stills.painting import PHOTO_COUNT, photo, save, with_logo


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """p0 and on, in the three formats."""
    folder = tmp_path_factory.mktemp("photos")
    return [save(folder / f"p{n}.{('jpg', 'png', 'webp')[n % 3]}", photo(n)) for n in range(PHOTO_COUNT)]


@pytest.fixture(scope="session")
def album(tmp_path_factory, index, photos):
    """The videos of `index`, the photos, and a video that shows a logo on footage and then on black."""
    folder = tmp_path_factory.mktemp("album")
    frames = [*footage.clip(7, 2), *[np.zeros_like(photo(0))] * 50]
    marked = footage.write(folder / "marked.mp4", map(with_logo, frames))
    store = open_store(shutil.copytree(index, folder / "index"))
    assert {addition.outcome for addition in add_files(store, [*photos, marked])} == {"added"}
    return store.path
