"""Failures that a user can act on. Each message names the input and the cause."""


class CcddError(Exception):
    """Base of the errors that the command line shows without a traceback."""


class UnreadableVideoError(CcddError):
    """A file or feed yields no picture."""


class UnusableIndexError(CcddError):
    """An index is missing, empty, damaged or of another format."""


class ShardLostError(UnusableIndexError):
    """Part of a sharded index cannot be reached for now."""


class UnknownReferenceError(CcddError):
    """The index holds no such reference, or no longer does."""


class DuplicateIdError(CcddError):
    """Another video already has this id."""


class VocabularyError(CcddError):
    """A vocabulary cannot be trained or read, or is not the index's own."""
