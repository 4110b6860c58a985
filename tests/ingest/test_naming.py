from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from ccdd.index.catalogue import MAX_ID_BYTES
from ccdd.ingest.naming import choose_ids

parts = st.sampled_from(["a", "b", "a@b", "a.mp4", "c" * 240])
paths = st.builds(
    lambda folders, stem, suffix: Path("/", *folders, stem + suffix),
    st.lists(parts, max_size=3),
    parts,
    st.sampled_from([".mp4", ".MKV", ".jpg"]),
)


def test_ids_name_as_much_of_the_path_as_tells_files_apart():
    expected = {
        "/tv/a/s1/ep1.mp4": "ep1@s1@a",
        "/tv/b/s1/ep1.mp4": "ep1@s1@b",
        "/tv/b/s2/ep1.mp4": "ep1@s2",
        "/tv/c/ep1.jpg": "ep1@c",
        "/tv/film.mp4": "film.mp4@tv",
        "/tv/film.mkv": "film.mkv@tv",
        "/tv/lone.mp4": "lone",
        "/tv/lone.jpg": "lone@tv",
    }
    assert choose_ids(list(map(Path, expected)), lambda _: set()) == {
        Path(p): id for p, id in expected.items()
    }


@settings(deadline=None, database=None, derandomize=True)
@given(st.lists(paths, unique=True, max_size=8), st.sets(parts))
def test_ids_are_distinct_free_short_and_independent_of_order(files, taken):
    ids = choose_ids(files, taken.intersection)
    assert len(set(ids.values()) - taken) == len(files)
    assert all(len(name) <= MAX_ID_BYTES for name in ids.values())
    assert choose_ids(files[::-1], taken.intersection) == ids
