"""What can go wrong with concepts."""

from importlib.util import find_spec

from ccdd.errors import CcddError


class ConceptError(CcddError):
    """Examples, a model or a shot list cannot be used."""


def require_extra(module: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise ConceptError(
            f"{purpose} needs ccdd's `concepts` extra. Install it with: pip install 'ccdd[concepts]', "
            "or in a clone: pip install '.[concepts]'"
        )
