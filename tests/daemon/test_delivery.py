import json

import pytest

from ccdd.daemon.delivery import Delivery
from ccdd.daemon.destinations import StandardOutput, Webhook
from ccdd.daemon.journal.writer import Journal
from ccdd.daemon.metrics import Metrics
from tests.daemon.journalling import eventually, publish
from tests.daemon.webhook_receiver import SECRET, WebhookReceiver


@pytest.fixture
def receiver():
    with WebhookReceiver() as receiver:
        yield receiver


@pytest.mark.parametrize("refusal", [500, 400, 302, None])
def test_a_refused_event_is_retried_in_order_and_holds_up_no_other_destination(
    journal, index, receiver, refusal, capfd, caplog
):
    metrics = Metrics(index)
    delivery = Delivery(journal, metrics)
    delivery.send_to([Webhook("billing", receiver.url, SECRET), StandardOutput()])

    def backlog(destination):
        return metrics.registry.get_sample_value("ccdd_delivery_backlog_events", {"destination": destination})

    receiver.status = refusal
    ids = publish(journal, 3)
    eventually(lambda: len(receiver.offered) >= 2 and backlog("stdout") == 0)
    assert ({event["id"] for event in receiver.offered}, backlog("billing")) == ({ids[0]}, 3)
    assert metrics.registry.get_sample_value("ccdd_delivery_delay_seconds", {"destination": "billing"}) > 0
    assert delivery.position == 0

    receiver.status = 200
    eventually(lambda: backlog("billing") == 0)
    delivery.finish(0)
    assert receiver.accepted_ids == ids
    assert [json.loads(line) for line in capfd.readouterr().out.splitlines()] == receiver.accepted
    assert caplog.text.count("fails") == 1 and "hunter2" not in caplog.text


def test_a_webhook_begins_at_its_declaration_and_carries_on_after_a_restart(tmp_path, index, receiver):
    def run(*statuses):
        with Journal(tmp_path) as journal:
            delivery = Delivery(journal, Metrics(index))
            delivery.send_to([Webhook("billing", receiver.url, SECRET)])
            for receiver.status in statuses:
                (event_id,) = publish(journal)
                eventually(lambda: event_id in [event["id"] for event in receiver.offered])  # noqa: B023
                if receiver.status == 200:
                    eventually(lambda: delivery.position == journal.last_position)
                yield event_id
            delivery.finish(0)
            journal.commit()

    with Journal(tmp_path) as journal:
        publish(journal)
    ids = [*run(200, 503), *run(200)]
    assert list(dict.fromkeys(receiver.accepted_ids)) == ids
    assert receiver.accepted_ids.count(ids[0]) == 1
