import cv2
import pytest

from ccdd.demo import footage
from ccdd.features.vocabulary import Vocabulary
from ccdd.video.picture import working_grey


@pytest.fixture(scope="session")
def grey():
    return working_grey(cv2.cvtColor(next(footage.clip(1, 1)), cv2.COLOR_RGB2GRAY))


@pytest.fixture(scope="session")
def vocabulary():
    return Vocabulary.load()
