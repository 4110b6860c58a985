import pytest

from ccdd.paths import expand
from tests.video.odd_files import encode

SUBTITLES = "1\r\n00:00:01,000 --> 00:00:02,000\r\nÉté\r\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_sidecars_are_left_out_of_a_folder_unless_named(tmp_path, encoding):
    (subtitles := tmp_path / "film.en.SRT").write_text(SUBTITLES, encoding)
    (tmp_path / "Thumbs.db").write_bytes(b"\xd0\xcf\x11\xe0\0\0")
    (error_page := tmp_path / "film.mp4").write_text("Not found")
    assert expand([tmp_path]) == [error_page]
    assert expand([subtitles]) == [subtitles]


@pytest.mark.parametrize("lead", [b"", b"\xff\xfe", b"notes " * 5000])
def test_a_video_cannot_pass_for_a_sidecar(tmp_path, lead):
    (disguised := tmp_path / "notes.txt").write_bytes(lead + encode("mpegts", numbers=range(5)))
    assert expand([tmp_path]) == [disguised]
