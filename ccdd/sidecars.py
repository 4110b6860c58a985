"""The subtitles, notes and checksums that lie beside videos."""

import codecs
import re
from pathlib import Path

SUFFIXES = {
    *(".srt", ".vtt", ".ass", ".ssa", ".sub", ".idx", ".scc", ".ttml", ".dfxp", ".smi"),
    *(".nfo", ".txt", ".md", ".log", ".description", ".url", ".cue", ".edl"),
    *(".xml", ".xmp", ".json", ".jsonl", ".csv", ".tsv", ".yaml", ".yml", ".toml", ".ini"),
    *(".md5", ".sha1", ".sha256", ".sha512", ".sfv", ".mhl"),
}
LARGEST_BYTES = 8 << 20
_WINDOWS_THUMBNAILS = b"\xd0\xcf\x11\xe0"
# Y4M is a video that may have no control bytes.
_NOT_TEXT = re.compile(rb"[\0-\x08\x0e-\x19]|\AYUV4MPEG")


def is_sidecar(path: Path) -> bool:
    """Its name and all of its content must say so: renaming a video does not hide it."""
    is_thumbnails = path.name.lower() == "thumbs.db"
    if not is_thumbnails and path.suffix.lower() not in SUFFIXES:
        return False
    try:
        if not path.is_file() or path.stat().st_size > LARGEST_BYTES:
            return False
        content = path.read_bytes()
    except OSError:
        return False
    if is_thumbnails:
        return content.startswith(_WINDOWS_THUMBNAILS)
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16", "replace").encode()
    return not _NOT_TEXT.search(content)
