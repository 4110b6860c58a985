import itertools
import json

from ccdd.daemon.roster import Roster
from tests.daemon.journalling import NOON_UTC, airing, publish, record


def test_a_feed_is_added_kept_and_removed_without_showing_its_url(client, journal, monkeypatch):
    monkeypatch.setenv("SECRET", "of the daemon")
    new = {"name": "new", "url": "https://127.0.0.1/hunter2?token=${SECRET}", "programme": 2}
    answers = [
        client.post("/v1/feeds", json=new),
        client.post("/v1/feeds", json=new),
        client.get("/v1/feeds"),
    ]
    assert [answer.status_code for answer in answers] == [201, 409, 200]
    assert [(feed["name"], feed["protocol"], feed["declared_by"]) for feed in answers[2].json()["feeds"]] == [
        ("new", "https", "api"),
        ("tv", "rtsp", "settings"),
    ]
    assert not any("hunter2" in answer.text for answer in answers)
    kept = Roster(journal, ()).feeds["new"]
    assert (kept.location, kept.programme) == (new["url"], 2)

    assert [client.delete(f"/v1/feeds/{name}").status_code for name in ("new", "new", "tv")] == [
        204,
        404,
        409,
    ]
    assert (client.get("/v1/feeds/new").status_code, Roster(journal, ()).feeds) == (404, {})


def test_a_bad_feed_or_a_local_file_is_refused_without_an_echo(client, supervisor, tmp_path):
    video = tmp_path / "hunter2.ts"
    video.touch()
    urls = (str(video), video.as_uri(), f"file:{video}", f"concat:{video}", f"hls+file://{video}", "http")
    for body in (
        *({"name": "a", "url": url} for url in urls),
        {"name": "a", "url": "http://127.0.0.1/hunter2\r\nheader: x"},
        {"name": "a", "url": "http://127.0.0.1/hunter2\ud800"},
        {"name": "../hunter2", "url": "udp://127.0.0.1:5000"},
        {"name": "a", "ulr": "rtsp://me:hunter2@127.0.0.1"},
        {"name": "a", "url": ["rtsp://me:hunter2@127.0.0.1"]},
    ):
        answer = client.post(
            "/v1/feeds", content=json.dumps(body), headers={"content-type": "application/json"}
        )
        assert (answer.status_code, answer.headers["content-type"]) == (422, "application/problem+json")
        assert "hunter2" not in answer.text
    assert client.post("/v1/feeds", json={"name": "a", "url": "x" * 100_000}).status_code == 413
    assert list(supervisor.roster.feeds) == ["tv"]


def test_alerts_are_paged_and_filtered(client, journal):
    names = ("ad0", "ad1", "not UTF-8 \udce9")
    ids = {
        (minute, feed): record(journal, airing(NOON_UTC + 60 * minute, reference=names[minute]), feed)
        for minute in range(3)
        for feed in "ab"
    }

    def listed(**query):
        page = client.get("/v1/alerts", params={"limit": 3} | query).json()
        found = [alert["alert"] for alert in page["alerts"]]
        return found + (listed(**query | {"page": page["next"]}) if page["next"] else [])

    assert sorted(listed()) == sorted(ids.values())
    assert listed(feed="a", limit=1) == [ids[2, "a"], ids[1, "a"], ids[0, "a"]]
    assert listed(feed="b", reference="ad0") == [ids[0, "b"]]
    assert listed(feed="a", **{"from": "2026-01-01T13:01:00+01:00", "to": "2026-01-01T12:02:00Z"}) == [
        ids[1, "a"]
    ]
    for query in ({"from": "2026-01-01T12:00:00"}, {"page": "x"}, {"limit": 0}, {"fead": "a"}):
        assert client.get("/v1/alerts", params=query).status_code == 422


def test_an_alert_leads_to_its_evidence(client, journal):
    alert = client.get(f"/v1/alerts/{record(journal, airing(), jpeg=b'picture')}").json()
    picture = client.get(alert["evidence"])
    assert (picture.content, picture.headers["content-type"]) == (b"picture", "image/jpeg")
    assert client.get("/v1/alerts/x").status_code == client.get("/v1/alerts/x/evidence").status_code == 404


def test_the_event_stream_follows_resumes_by_id_and_ends_with_the_daemon(client, supervisor, journal):
    def values(lines, field):
        return (line.removeprefix(f"{field}: ") for line in lines if line.startswith(f"{field}: "))

    ids = publish(journal, 3)
    with client.stream("GET", "/v1/events") as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        ids += publish(journal, 2)
        heard = itertools.islice(values(stream.iter_lines(), "data"), 2)
        assert [json.loads(data)["id"] for data in heard] == ids[3:]

    supervisor.has_stopped = True
    for request, expected in [
        ({"headers": {"last-event-id": ids[1]}, "params": {"after": ids[0]}}, ids[2:]),
        ({"params": {"after": ids[0]}}, ids[1:]),
        ({"params": {"after": "forgotten"}}, ids),
    ]:
        assert list(values(client.get("/v1/events", **request).text.splitlines(), "id")) == expected
