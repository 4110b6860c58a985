import unicodedata

import pytest

from ccdd.ingest.jobs import Request
from ccdd.ingest.manifest import read_manifest, requests_for
from ccdd.sheets import SheetError

SAVED = {
    "plain.csv": 'path,id,title,owner\nfilms/été.mp4,007,"Bond, James",MGM\nb.mp4,,,\n',
    "excel.CSV": "\ufeffsep=;\r\nOur films;;;\r\n;;;\r\nID;File Path;Notes;Title;Owner\r\n"
    '"=""007""";films\\été.mp4;"a\nb";'
    "Bond, James; MGM \r\n;b.mp4\r\n;;;\r\n",
    "array.json": '[\n {"path": "films/été.mp4", "id": "007\\u0000",\n'
    '  "title": "Bond,\xa0James", "owner": "MGM"},\n'
    ' {"path": "b.mp4"},\n]',
    "tabs.tsv": "path\tid\ttitle\towner\nfilms/été.mp4\t007\tBond, James\tMGM\nb.mp4",
    "lines.jsonl": '\ufeff{"Path": "films/été.mp4", "id": "007", "title": "Bond, James", '
    '"owner": "MGM", "year": 1962}\r\n'
    '\n{"path": "b.mp4", "id": null}',
}


@pytest.mark.parametrize("name", SAVED)
def test_a_manifest_is_read_however_it_was_saved(tmp_path, name):
    (tmp_path / "films").mkdir()
    (film := tmp_path / "films" / unicodedata.normalize("NFD", "été.mp4")).touch()
    (tmp_path / name).write_bytes(SAVED[name].encode())
    expected = [Request(film, "007", {"title": "Bond, James", "owner": "MGM"}), Request(tmp_path / "b.mp4")]
    assert requests_for([tmp_path / name]) == expected


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("m.csv", "id,title\n1,One\n", "line 1: the header lacks path"),
        ("m.csv", "path,id\n", "lists no files"),
        ("m.csv", "path,id\na.mp4,1\n,2\n", "line 3: its path is empty"),
        ("m.csv", "path,id\na.mp4,1\nb.mp4,1\n", "line 3: its id is that of line 2"),
        ("m.csv", "path,id\na.mp4,1\n./a.mp4,2\n", "line 3: its path is that of line 2"),
        ("m.csv", "path,id\na.mp4,9.78031E+12\n", "line 2: a spreadsheet has rounded"),
        ("m.csv", f"path,id\na.mp4,{'x' * 501}\n", "line 2: its id is longer"),
        ("m.csv", "path,title\na.mp4,\x1b[32mBond\n", "line 2: its title holds a control"),
        ("m.csv", "path,title\na.mp4,Bond, James\n", "line 2: it has more cells"),
        ("m.csv", 'path,title\na.mp4,"Bond\nb.mp4,Two\n', "line 2: a quotation mark"),
        ("m.jsonl", '{"path": "a.mp4"}\n{"path": \n', "line 2: it is not JSON"),
        ("m.jsonl", '[\n"a.mp4"]', "line 2: it is not an object"),
        ("m.jsonl", '{"path": "a.mp4", "owner": ["A", "B"]}', "line 1: its owner is not text"),
    ],
)
def test_a_doubtful_manifest_is_refused_with_its_line(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(SheetError, match=cause):
        read_manifest(tmp_path / name)


def test_a_folder_adds_what_its_manifest_and_the_index_leave(tmp_path):
    (tmp_path / "index").mkdir()
    for name in ("a.mp4", "b.mp4", "index/data.mdb"):
        (tmp_path / name).touch()
    (tmp_path / "m.jsonl").write_text('{"path": "a.mp4", "id": 1.50}')
    expected = [Request(tmp_path / "a.mp4", "1.50"), Request(tmp_path / "b.mp4")]
    assert requests_for([tmp_path, tmp_path / "m.jsonl"], tmp_path / "index") == expected


def test_other_tables_among_named_files_are_no_manifests(tmp_path):
    (tmp_path / "credits.csv").write_text("name,role\n")
    (tmp_path / "a.json").write_text('{"width": 640}')
    paths = [tmp_path / name for name in ("a.json", "a.mp4", "credits.csv")]
    assert requests_for(paths) == list(map(Request, paths))
    with pytest.raises(SheetError, match="lacks path"):
        requests_for(paths[2:])
