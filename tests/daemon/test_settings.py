from pathlib import Path

import pytest

from ccdd.daemon.config import ConfigError, Feed, parse_feeds
from ccdd.daemon.destinations import Webhook
from ccdd.daemon.settings import CommandLine
from tests.daemon.webhook_receiver import SECRET

SAMPLE = """\
# The London rack
state = "journal"
listen = "127.0.0.1:1234"
retention_days = 30
back_search_minutes = 0

[feeds.news]
url = "rtsp://me:${PASSWORD}@camera/live"
silence_seconds = 9

[feeds.sport]
url = "udp://239.0.0.1:5000"
programme = 3

[webhooks.billing]
url = "https://billing/hunter2"
secret = "${SECRET}"
"""


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setenv("PASSWORD", "hunter2")
    monkeypatch.setenv("SECRET", SECRET)

    def read(text, encoding="utf-8", **options):
        (tmp_path / "ccdd.toml").write_text(text, encoding)
        return CommandLine(Path("index"), config_file=tmp_path / "ccdd.toml", **options).settings()

    return read


@pytest.mark.parametrize("text", [SAMPLE, "\ufeff" + SAMPLE.replace("\n", "\r\n")])
def test_a_file_declares_feeds_and_webhooks_with_secrets_from_the_environment(read, tmp_path, text):
    settings = read(text)
    assert settings.config.feeds == (
        Feed("news", "rtsp://me:hunter2@camera/live", silence_s=9),
        Feed("sport", "udp://239.0.0.1:5000", programme=3),
    )
    assert settings.webhooks == (Webhook("billing", "https://billing/hunter2", SECRET),)
    assert (settings.config.state, settings.listen) == (tmp_path / "journal", "127.0.0.1:1234")
    assert (settings.retention.days, settings.config.back_search_s) == (30, 0)
    assert "hunter2" not in repr(settings) and SECRET not in repr(settings)


def test_the_command_line_wins_and_adds_its_feeds(read):
    settings = read(SAMPLE, feeds=parse_feeds(["extra=udp://:5002"]), listen="[::1]:1", state=Path("/state"))
    assert [feed.name for feed in settings.config.feeds] == ["extra", "news", "sport"]
    assert (settings.listen, settings.config.state) == ("[::1]:1", Path("/state"))
    with pytest.raises(ConfigError, match=r"line 7, key 'feeds\.news': --feed has this name too"):
        read(SAMPLE, feeds=parse_feeds(["news=udp://:5002"]))


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("retention_days", "retension_days", "line 4, key 'retension_days': .*mean 'retention_days'"),
        ('url = "udp', 'ulr = "udp', "line 12, key 'feeds.sport.ulr': .*mean 'url'"),
        ("[feeds.sport]", "[feed.sport]", "line 11, key 'feed': .*mean 'feeds'"),
        ("programme = 3", 'programme = "hunter2"', "line 13, key 'feeds.sport.programme': .*whole number"),
        ("programme = 3", "programme = [\n3,\n]", "line 13, key 'feeds.sport.programme'"),
        ("programme = 3", "listen = 'hunter2'", "line 13, .*belongs above the first"),
        ('url = "udp://239.0.0.1:5000"', "", "line 11, key 'feeds.sport.url': It is missing"),
        ("udp://239.0.0.1:5000", "udp://hunter2", "line 12, key 'feeds.sport.url': .*needs a port"),
        ("${PASSWORD}", "${UNSET}", "line 8, key 'feeds.news.url': .*UNSET is not set"),
        ("${SECRET}", "hunter2", "line 17, key 'webhooks.billing.secret': .*base64"),
        ("https://billing", "billing", "line 16, key 'webhooks.billing.url': .*http or https"),
        ("webhooks.billing", "webhooks.stdout", "line 15, .*standard output"),
        ("feeds.sport", 'feeds."rtsp://me:hunter2@host"', "line 11, key 'feeds.…': A name has"),
        ("[feeds.sport]", "[[feeds.sport]]", r"line 11, key 'feeds.sport': .*\[feeds.NAME\]"),
        ("retention_days = 30", "retention_days = 0", "line 4, .*greater than 0"),
        ('"https://billing/hunter2"', "https://billing/hunter2", "not valid TOML: .*line 16"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_typo_names_the_key_and_its_line_but_no_value(read, right, wrong, complaint, line_end):
    with pytest.raises(ConfigError, match=complaint) as raised:
        read(SAMPLE.replace(right, wrong).replace("\n", line_end))
    assert "hunter2" not in str(raised.value)


def test_an_empty_file_or_another_encoding_is_explained(read):
    with pytest.raises(ConfigError, match="is empty"):
        read("")
    with pytest.raises(ConfigError, match="Save it as UTF-8"):
        read(SAMPLE, "utf-16")


@pytest.mark.parametrize("folder", ["config", "kubernetes"])
def test_the_shipped_files_are_valid(read, folder):
    assert (
        read((Path(__file__).parents[2] / "deploy" / folder / "ccdd.toml").read_text()).retention.days == 400
    )
