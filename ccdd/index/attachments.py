"""Records that other packages keep about a reference, by name. They go wherever the reference goes.

They describe its pictures, so they are dropped when a changed file is indexed again.
"""

from ccdd.errors import UnknownReferenceError
from ccdd.index import catalogue
from ccdd.index.catalogue import Reference
from ccdd.index.store import Table, Transaction


def get(transaction: Transaction, reference_id: str, name: str) -> bytes | None:
    stored = transaction.get(_key(catalogue.require(transaction, reference_id)[0], name))
    return None if stored is None else bytes(stored)


def put(transaction: Transaction, reference: Reference, name: str, value: bytes) -> None:
    """Refuses a reference that has been removed or replaced since the value was made from it."""
    number, present = catalogue.require(transaction, reference.id)
    if present != reference:
        raise UnknownReferenceError(f"Reference '{reference.id}' has been replaced meanwhile.")
    transaction.put(_key(number, name), value)


def _key(number: int, name: str) -> bytes:
    return Table.ATTACHMENT.key(number) + name.encode()
