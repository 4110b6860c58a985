"""How concepts are named."""

import unicodedata

NEGATIVES_FOLDER = "_none"


def concept_name(text: str) -> str:
    """Some file systems store an accent apart from its letter, and keyboards do not."""
    return NEGATIVES_FOLDER if text.lower() == NEGATIVES_FOLDER else unicodedata.normalize("NFC", text)
