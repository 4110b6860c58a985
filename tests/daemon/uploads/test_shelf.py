import os

from ccdd.daemon.uploads.settings import UploadSettings
from ccdd.daemon.uploads.shelf import Shelf


def retire(shelf, name, size_bytes):
    shelf.spooled(name).write_bytes(bytes(size_bytes))
    shelf.retire(name)


def names_in(state):
    return sorted(path.name for path in state.rglob("*") if path.is_file())


def test_recent_uploads_are_bounded_by_size_and_age_across_restarts(tmp_path):
    settings = UploadSettings(back_search_megabytes=0.001)
    shelf = Shelf(tmp_path, settings)
    for name, size_bytes in {"a": 400, "b": 400, "c": 400, "huge": 1001}.items():
        retire(shelf, name, size_bytes)
    assert (names_in(tmp_path), shelf.recent_bytes) == (["b", "c"], 800)
    os.utime(shelf.recent("c"), (0, 0))
    assert (Shelf(tmp_path, settings).recent_ids(), names_in(tmp_path)) == (["b"], ["b"])


def test_without_back_search_no_upload_is_kept(tmp_path):
    retire(Shelf(tmp_path, UploadSettings()), "a", 1)
    retire(Shelf(tmp_path, UploadSettings(back_search_hours=0)), "b", 1)
    assert names_in(tmp_path) == []
