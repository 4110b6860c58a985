"""From a worker's messages to records and events."""

import pytest

from ccdd.airings.record import Fault
from ccdd.daemon.alerts import Alerts
from ccdd.daemon.config import Feed
from ccdd.daemon.journal import ledger
from ccdd.daemon.journal.alerts import evidence_jpeg
from ccdd.daemon.journal.database import reading
from ccdd.daemon.journal.writer import Journal
from ccdd.daemon.messages import AiringEnded, AiringRunning, AiringStarted, AiringWithdrawn, FoundInPast
from tests.daemon.journalling import NOON_UTC, airing, journalled_events, records

UDP, HLS = Feed("tv", "udp://127.0.0.1:5000"), Feed("tv", "http://127.0.0.1/live.m3u8")


def connection(journal, *messages, feed=UDP):
    """Returns the events that one connection makes."""
    alerts = Alerts(feed, journal)
    for message in messages:
        alerts.take(message)
    alerts.end_connection()
    return journal.commit()


def seen(aired, number=0, **ending):
    return AiringStarted(number, aired), AiringEnded(number, aired, b"picture", **ending)


def types(events):
    return [event["type"].removeprefix("copy.") for event in events]


def test_an_airing_makes_two_events_and_one_record(journal):
    final = airing(reference="cut-down", faults=(Fault("black", 3, 3.5),), ambiguous_with=("other",))
    started, ended = connection(journal, AiringStarted(0, airing(end_s=3)), AiringEnded(0, final, b"picture"))
    (alert,) = records(journal.state)
    assert started["alert"] == ended["alert"] == alert.id
    assert (started["reference"], "end" in started) == ("advert", False)
    assert (ended["start"], ended["end"]) == ("2026-01-01T12:00:00.000Z", "2026-01-01T12:00:30.000Z")
    assert (ended["reference"], ended["ambiguous"], ended["revision"]) == ("cut-down", True, 1)
    assert ended["faults"] == [{"kind": "black", "reference_start": 3, "reference_end": 3.5}]
    assert ended["evidence"] == f"/v1/alerts/{alert.id}/evidence"
    assert alert.airing == final


def test_the_picture_of_the_end_replaces_that_of_the_start(journal):
    connection(journal, AiringStarted(0, airing(), b"advert"), AiringEnded(0, airing(), b"cut-down"))
    with reading(journal.state) as database:
        assert evidence_jpeg(database, records(journal.state)[0].id) == b"cut-down"


def test_a_withdrawn_alert_is_no_record_and_has_no_end_to_bill(journal):
    started, withdrawn = connection(journal, AiringStarted(0, airing()), AiringWithdrawn(0))
    assert (withdrawn["type"], withdrawn["alert"]) == ("copy.withdrawn", started["alert"])
    assert records(journal.state) == []


def test_a_crash_leaves_the_last_running_values(tmp_path):
    with Journal(tmp_path) as journal:
        alerts = Alerts(UDP, journal)
        for message in (AiringStarted(0, airing(end_s=3), b"picture"), AiringRunning(0, airing(end_s=12))):
            alerts.take(message)
        (started,) = journal.commit()
    with Journal(tmp_path) as journal:
        journal.submit(ledger.interrupt)
        (ended,) = journal.commit()
    assert (ended["alert"], ended["interrupted"], ended["reference_end"]) == (started["alert"], True, 12)
    assert ended["evidence"] == f"/v1/alerts/{ended['alert']}/evidence"


def test_an_airing_that_is_taken_up_again_is_revised_and_its_gap_listed(journal):
    _, cut = connection(journal, AiringStarted(0, airing(end_s=12, faults=(Fault("frozen", 2, 3),))))
    (revised,) = connection(journal, *seen(airing(NOON_UTC + 0.4, start_s=17)))
    assert (revised["alert"], revised["revision"], revised["interrupted"]) == (cut["alert"], 2, False)
    (alert,) = records(journal.state)
    assert alert.airing.faults == (Fault("frozen", 2, 3), Fault("unseen", 12, 17))
    assert (alert.airing.start_utc, alert.airing.end_utc, alert.airing.share) == (
        NOON_UTC,
        NOON_UTC + 30,
        0.8,
    )
    assert alert.has_evidence


def test_a_second_sighting_fills_what_was_unseen_but_heals_no_fault(journal):
    connection(journal, *seen(airing(faults=(Fault("black", 2, 3), Fault("unseen", 10, 14)))))
    connection(journal, FoundInPast(airing(), None))
    (alert,) = records(journal.state)
    assert (alert.airing.faults, alert.back_search) == ((Fault("black", 2, 3),), False)


def test_the_rest_of_an_airing_can_settle_which_version_it_was(journal):
    connection(journal, AiringStarted(0, airing(end_s=12, ambiguous_with=("dearer",))))
    (revised,) = connection(journal, *seen(airing(start_s=15, reference="dearer")))
    assert (revised["reference"], revised["ambiguous"], revised["reference_start"]) == ("dearer", False, 0)


@pytest.mark.parametrize(
    ("feed", "again"),
    [
        (HLS, seen(airing(NOON_UTC + 12))),
        (HLS, seen(airing(NOON_UTC + 12, start_s=20))),
        (HLS, seen(airing(NOON_UTC + 12, end_s=20))[:1]),
        (UDP, [FoundInPast(airing(NOON_UTC + 0.1), b"picture")]),
    ],
)
def test_an_airing_that_is_seen_again_makes_no_event(journal, feed, again):
    connection(journal, *seen(airing()), feed=feed)
    before = records(journal.state)
    assert connection(journal, *again, feed=feed) == []
    assert [(alert.id, alert.airing, alert.status) for alert in records(journal.state)] == [
        (before[0].id, airing(), "ended")
    ]


@pytest.mark.parametrize(
    ("feed", "first", "second"),
    [
        (HLS, airing(), airing(NOON_UTC + 30)),
        (HLS, airing(end_s=5), airing(NOON_UTC + 5, end_s=5)),
        (HLS, airing(end_s=10), airing(NOON_UTC + 30, start_s=20)),
        (HLS, airing(end_s=10, clock="stream"), airing(NOON_UTC + 10, clock="stream")),
        (UDP, airing(end_s=10), airing(NOON_UTC + 10)),
        (UDP, airing(), airing(reference="another")),
    ],
)
def test_other_airings_stay_apart_across_a_restart(journal, feed, first, second):
    connection(journal, *seen(first), feed=feed)
    assert types(connection(journal, *seen(second), feed=feed)) == ["started", "ended"]
    assert len(records(journal.state)) == 2


def test_a_long_dropout_within_one_connection_leaves_one_record(journal):
    connection(journal, *seen(airing(end_s=10)), *seen(airing(start_s=16), 1))
    assert [alert.airing.faults for alert in records(journal.state)] == [(Fault("unseen", 10, 16),)]


def test_a_false_start_and_another_feed_are_airings_of_their_own(journal):
    connection(journal, *seen(airing(end_s=10)), *seen(airing(NOON_UTC + 10), 1), feed=HLS)
    connection(journal, *seen(airing()), feed=Feed("other", UDP.location))
    assert len(records(journal.state)) == 3


def test_what_only_seemed_a_repeat_is_announced_when_it_ends(journal):
    connection(journal, *seen(airing()))
    events = connection(journal, AiringStarted(0, airing()), AiringEnded(0, airing(reference="new"), None))
    assert [(event["type"], event["reference"]) for event in events] == [
        ("copy.started", "new"),
        ("copy.ended", "new"),
    ]


def test_back_search_and_the_live_feed_share_an_airing_that_was_on_air(journal):
    live = airing(start_s=20)
    connection(
        journal, AiringStarted(0, live), FoundInPast(airing(end_s=19), None), AiringEnded(0, live, None)
    )
    (alert,) = records(journal.state)
    assert (alert.back_search, alert.airing.reference_start, alert.airing.reference_end) == (True, 0, 30)
    assert {event["alert"] for event in journalled_events(journal.state) if "share" in event} == {alert.id}


@pytest.mark.parametrize("rivals", [(), ("advert",)])
def test_a_version_that_arrives_late_takes_over_the_record(journal, rivals):
    _, ended = connection(journal, *seen(airing()))
    (revised,) = connection(journal, FoundInPast(airing(reference="dearer", ambiguous_with=rivals), None))
    (alert,) = records(journal.state)
    assert (revised["alert"], revised["revision"], revised["back_search"]) == (ended["alert"], 2, True)
    assert (alert.airing.reference, alert.airing.ambiguous_with, alert.has_evidence) == (
        "dearer",
        rivals,
        False,
    )


def test_a_cut_down_that_arrives_late_replaces_the_pieces_of_its_advert(journal):
    inset = airing(end_s=15, reference="inset", placement=((0, 0), (0.4, 0), (0.4, 0.4), (0, 0.4)))
    aired = (airing(end_s=7), airing(NOON_UTC - 15, start_s=22), inset, airing(NOON_UTC + 15))
    connection(journal, *(message for number, one in enumerate(aired) for message in seen(one, number)))
    cut_down = airing(end_s=15, reference="cut-down", reference_seconds=15)
    assert types(connection(journal, FoundInPast(cut_down, None))) == ["withdrawn", "ended"]
    assert {alert.airing for alert in records(journal.state)} == {cut_down, inset, aired[3]}
