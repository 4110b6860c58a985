import pytest

from ccdd.daemon.config import SILENCE_S, ConfigError, parse_feeds


@pytest.mark.parametrize(
    "url", ["udp://@239.0.0.1:5000", "udp://:5000", "rtsp://me:pw@camera/live", "https://host/a.ts?token=x=="]
)
def test_a_url_is_kept_whole(url):
    (feed,) = parse_feeds([f"news-1={url}"])
    assert (feed.name, feed.location, feed.silence_s) == ("news-1", url, SILENCE_S)
    assert url not in repr(feed)


def test_hls_may_pause_between_segments():
    assert parse_feeds(["a=https://host/live.m3u8?token=x"])[0].silence_s > 2 * SILENCE_S


def test_a_file_is_named_by_path_or_url(tmp_path):
    path = tmp_path / "a b.ts"
    path.touch()
    assert [feed.location for feed in parse_feeds([f"a={path}", f"b={path.as_uri()}"])] == [path, path]


@pytest.mark.parametrize(
    ("declaration", "complaint"),
    [
        ("rtsp://me:hunter2@camera/live", "NAME=URL"),
        ("https://me:hunter2@host/?token=hunter2", "NAME=URL"),
        ("a=", "NAME=URL"),
        ("=udp://127.0.0.1:5000", "NAME=URL"),
        ("a=srt://host:9000?passphrase=hunter2", "unknown protocol"),
        ("a=rtsp://me:hunter2/x@camera/live", "bad host or port"),
        ("a=udp://127.0.0.1", "needs a port"),
        ("a=http:///hunter2", "needs a host"),
        ("a=me:hunter2@camera/live", "existing file"),
    ],
)
def test_a_bad_feed_is_explained_without_its_secrets(declaration, complaint):
    with pytest.raises(ConfigError, match=complaint) as raised:
        parse_feeds([declaration])
    assert "hunter2" not in str(raised.value)


def test_names_are_unique():
    with pytest.raises(ConfigError, match="Two feeds are named 'a'"):
        parse_feeds(["a=udp://127.0.0.1:5000", "a=udp://127.0.0.1:5002"])


def test_a_url_takes_secrets_from_the_environment_and_may_name_a_programme(monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    (feed,) = parse_feeds(["a=https://host/a$b.ts?token=${TOKEN}#programme=7"])
    assert (feed.location, feed.programme) == ("https://host/a$b.ts?token=hunter2", 7)
    with pytest.raises(ConfigError, match="UNSET is not set"):
        parse_feeds(["a=https://host/?token=${UNSET}"])
