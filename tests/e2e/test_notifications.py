"""Telling reviewers that a hold is waiting."""

import base64
import hmac

from harness import eventually, tool
from mocks.web import Answer, MockServer


def ask(helix, hook, extra=""):
    helix.configure(f'[reviewers.owner]\nnotify = "{hook.url}/services/T0/B0"\n{extra}')
    return helix.play(tool("ask_person", question="Tell <!channel>?"), "Done.", tools=["helix.ask_person"])


def test_a_webhook_is_signed_retried_and_not_repeated_after_a_restart(helix):
    helix.env["HOOK_SECRET"] = "whsec_" + base64.b64encode(b"the signing key").decode()
    statuses = [503, 200, 200]
    with MockServer(lambda _: Answer("ok", statuses.pop(0))) as hook:
        run = ask(helix, hook, 'secret_env = "HOOK_SECRET"')
        notified = helix.api.until(run, "hold.notified")
        url = helix.api.url
        assert (notified["delivered"], notified["attempts"]) == (True, 2)
        api = helix.restart()
        later = api.until(api.run(api.rpc("run.get", run_id=run)["agent_id"]), "hold.notified")
    ids = [each.headers["webhook-id"] for each in hook.received]
    assert ids == [notified["hold_id"], notified["hold_id"], later["hold_id"]]

    sent = hook.received[1]
    signed = f"{ids[1]}.{sent.headers['webhook-timestamp']}.".encode() + sent.body
    signature = base64.b64encode(hmac.digest(b"the signing key", signed, "sha256")).decode()
    assert sent.headers["webhook-signature"] == f"v1,{signature}"
    text = sent.json()["text"]
    assert "Tell &lt;!channel&gt;?" in text and url in text and sent.json()["hold"]["run_id"] == run


def test_a_notice_that_a_crash_cut_off_is_sent_after_the_restart(helix):
    with MockServer(lambda _: hook.stall() if len(hook.received) == 1 else "ok") as hook:
        run = ask(helix, hook)
        eventually(lambda: hook.received)
        assert helix.restart().until(run, "hold.notified")["delivered"]


def test_a_notice_that_cannot_be_delivered_says_so_and_the_hold_can_still_be_decided(helix):
    with MockServer(lambda _: Answer("no_service", 404)) as hook:
        run = ask(helix, hook)
        notified = helix.api.until(run, "hold.notified")
    assert (notified["delivered"], notified["problem"]) == (False, "HTTP 404: no_service")
    helix.api.rpc("hold.decide", hold_id=notified["hold_id"], decision="approve")
    assert helix.api.finish(run)["state"] == "complete"
