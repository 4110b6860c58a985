import shutil
from dataclasses import replace

import pytest

from ccdd.index import catalogue, writing
from ccdd.index.store import COUNTER_KEY, DATA_FILE, VOCABULARY_KEY, Table, open_store


def first(transaction, table):
    return next(transaction.keys(table.key()))


def changing_alpha(field, by):
    def harm(transaction):
        alpha = catalogue.by_id(transaction, "alpha")
        changed = replace(alpha, **{field: getattr(alpha, field) + by})
        catalogue.enter(transaction, catalogue.number_of(transaction, "alpha"), changed)

    return harm


def changing_a_code(transaction):
    key, segment = next(iter(writing.read_segments(transaction).items()))
    codes = segment.code_n.copy()
    codes[-1] ^= 1
    transaction.put(key, replace(segment, code_n=codes).to_bytes())


def doubling_a_segment(transaction):
    stored = bytes(transaction.require(first(transaction, Table.SEGMENT)))
    transaction.put(Table.SEGMENT.key(transaction.next_number()), stored)


DISAGREEMENTS = {
    "keyframe records": lambda t: t.delete(first(t, Table.KEYFRAMES)),
    "proxy chunks": lambda t: t.delete(first(t, Table.PROXY)),
    "its id does not lead to it": lambda t: t.delete(first(t, Table.ID)),
    "belongs to no reference": lambda t: t.delete(first(t, Table.REFERENCE)),
    "0 sound segments": lambda t: t.delete(first(t, Table.SEGMENT)),
    "2 sound segments": doubling_a_segment,
    "its postings": changing_a_code,
    "its proxy is not": changing_alpha("proxy_frame_count", -1),
    "keyframe": changing_alpha("keyframe_count", 1),
    "is in use": lambda t: t.put(COUNTER_KEY, b"1"),
    "malformed": lambda t: t.put(first(t, Table.REFERENCE), b"[]"),
    "not a vocabulary": lambda t: t.put(VOCABULARY_KEY, b"words"),
}


@pytest.mark.parametrize("fault", DISAGREEMENTS)
def test_tables_that_disagree_are_found(ccdd_index, own_index, fault):
    store = open_store(own_index)
    with store.write() as transaction:
        DISAGREEMENTS[fault](transaction)
    result = ccdd_index("check", own_index, status=1)
    assert fault in result.stderr
    assert "damaged" in result.stdout


@pytest.mark.parametrize("table", [Table.REFERENCE, Table.KEYFRAMES, Table.PROXY, Table.SEGMENT])
def test_one_changed_bit_is_found(ccdd_index, index, tmp_path, table):
    store = open_store(index)
    with store.read() as transaction:
        value = bytes(transaction.require(first(transaction, table)))
    data = shutil.copytree(index, tmp_path / "index") / DATA_FILE
    data.write_bytes(data.read_bytes().replace(value, value[:-1] + bytes([value[-1] ^ 1])))
    assert "checksum" in ccdd_index("check", data.parent, status=1).stderr
