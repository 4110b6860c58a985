from ccdd.demo.daemon_process import DaemonProcess
from tests.daemon.journalling import eventually
from tests.daemon.uploads.screening import Caller
from tests.daemon.webhook_receiver import SECRET, WebhookReceiver


def test_accepted_jobs_outlast_a_kill_and_reach_the_webhook(index, pirated, original, tmp_path):
    state, config = tmp_path / "state", tmp_path / "ccdd.toml"
    (tmp_path / "rules.toml").write_text('[rules.any]\ndecision = "block"\n')
    with WebhookReceiver() as receiver:
        config.write_text(
            f'rules = "rules.toml"\n[uploads]\nworkers = 1\nniceness = 0\n'
            f'[webhooks.platform]\nurl = "{receiver.url}"\nsecret = "{SECRET}"\n'
        )
        with (
            DaemonProcess(index, {}, state=state, config=config) as first,
            Caller(first.wait_until_ready()) as caller,
        ):
            jobs = [
                caller.send_video(video).json()["id"] for video in (original, original, original, pirated)
            ]
            first.process.kill()
        assert jobs[-1] not in [event["scan"] for event in receiver.accepted]
        (state / "spool" / "still-arriving").write_bytes(b"x")
        with (
            DaemonProcess(index, {}, state=state, config=config) as second,
            Caller(second.wait_until_ready()) as caller,
        ):
            eventually(lambda: len({event["scan"] for event in receiver.accepted}) == len(jobs))
            heard = {event["scan"]: event for event in receiver.accepted}
            assert [heard[job]["decision"] for job in jobs] == ["allow", "allow", "allow", "block"]
            assert len(set(receiver.accepted_ids)) == len(jobs)
            assert caller.claim_with_clip(heard[jobs[-1]]["claims"][0])["evidence"]["status"] == "ready"
            eventually(lambda: not any((state / "spool").iterdir()))
            assert second.stop() == 0
