import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import RpcError, calls, payloads, tool

LETTER = {"to": "pat@example.com", "subject": "Figures", "body": "They are up."}
SEND = tool("send_email", **LETTER)


def held(helix, *lines, **options):
    run = helix.play(*lines, tools=["helix.send_email", "helix.ask_person"], **options)
    return run, helix.api.until(run, "hold.queued")["hold_id"]


def results(api, run):
    return [each["result_summary"] for each in payloads(api.events(run), "tool.returned")]


def test_a_mail_waits_for_its_reviewer_and_then_the_same_run_goes_on(helix, mail):
    run, hold = held(helix, calls(("send_email", LETTER), text="The figures are in."), "Sent.")
    api = helix.api
    waiting = api.rpc("run.get", run_id=run)
    assert (waiting["state"], waiting["waiting_on"]) == ("sleeping", "hold")
    [listed] = api.rpc("hold.list", state="pending")["holds"]
    expected = {"id": hold, "run_id": run, "args": LETTER, "reviewer": "owner", "note": "The figures are in."}
    assert expected.items() <= listed.items()
    assert api.refusal("run.continue", run_id=run).code == -32011
    assert mail.deliveries == []

    api.rpc("hold.decide", hold_id=hold, decision="approve")
    assert api.finish(run)["result"]["final_message"] == "Sent."
    assert [(each.recipients, each.subject) for each in mail.deliveries] == [(["pat@example.com"], "Figures")]
    assert api.refusal("hold.decide", hold_id=hold, decision="approve").code == -32011
    assert api.rpc("hold.list", state="pending")["holds"] == []


def test_a_hold_survives_kill_9_as_one_history_and_the_mail_is_sent_once(helix, mail):
    run, hold = held(helix, SEND, tool("sleep", duration_seconds=600), "Done.")
    api = helix.restart()
    api.rpc("hold.decide", hold_id=hold, decision="approve")
    api.until(run, "run.waiting", on="timer")
    api = helix.restart()
    api.rpc("run.continue", run_id=run)
    events = api.events(run)
    assert [int(event["event_id"][-10:]) for event in events] == list(range(1, len(events) + 1))
    for kind in ("run.started", "hold.queued", "hold.decided", "tool.started", "run.ended"):
        assert len(payloads(events, kind)) == 1
    assert len(mail.deliveries) == 1


@pytest.mark.parametrize(
    ("decision", "sent", "ok"), [("mark_done", 1, True), ("reject", 1, False), ("approve", 2, True)]
)
def test_a_mail_cut_off_by_kill_9_goes_back_to_its_reviewer(helix, mail, decision, sent, ok):
    mail.after_data = "stall"
    run, hold = held(helix, SEND, "Done.")
    helix.api.rpc("hold.decide", hold_id=hold, decision="approve")
    mail.wait_for(1)
    mail.after_data = "accept"
    api = helix.restart()
    again = api.until(run, "hold.queued", 2)
    assert (again["reason"], len(mail.deliveries)) == ("outcome_unknown", 1)
    api.rpc("hold.decide", hold_id=again["hold_id"], decision=decision)
    assert [each["ok"] for each in results(api, run)] == [ok]
    assert len(mail.deliveries) == sent


def test_only_the_named_reviewer_decides(helix, mail):
    helix.configure(
        '[[policy]]\ntool = "helix.send_*"\naction = "hold"\nreviewer = "legal"\nreason = "Outgoing."'
    )
    run, hold = held(helix, SEND, "Done.")
    for other in (helix.api, helix.key("sales")):
        assert other.refusal("hold.decide", hold_id=hold, decision="approve").code == -32001
    legal = helix.key("legal")
    assert [each["reason"] for each in legal.rpc("hold.list", reviewer="legal")["items"]] == ["Outgoing."]
    legal.rpc("hold.decide", hold_id=hold, decision="approve")
    events = helix.api.events(run)
    assert payloads(events, "hold.decided")[0]["decided_by"] == "legal"
    assert payloads(events, "tool.called")[0]["rule"] == "policy[1]"


def test_a_reviewer_edits_the_arguments_and_the_agent_is_told(helix, mail):
    run, hold = held(helix, SEND, "Done.")
    api = helix.api
    assert api.refusal("hold.decide", hold_id=hold, decision="approve", args={"to": "nobody"}).code == -32602
    assert api.refusal("hold.decide", hold_id=hold, decision="mark_done").code == -32011
    api.rpc("hold.decide", hold_id=hold, decision="approve", args=LETTER | {"subject": "Draft figures"})
    assert "Draft figures" in results(api, run)[0]["preview"]
    assert [each.subject for each in mail.deliveries] == ["Draft figures"]


def test_an_edit_that_policy_denies_leaves_the_hold_open(helix, mail):
    helix.configure('[[policy]]\ntool = "send_email"\nargs.to = "*.org"\naction = "deny"')
    _, hold = held(helix, SEND)
    edit = LETTER | {"cc": "Pat <pat@example.org>"}
    assert helix.api.refusal("hold.decide", hold_id=hold, decision="approve", args=edit).code == -32001
    assert helix.api.rpc("hold.get", hold_id=hold)["state"] == "pending"


def test_each_held_call_of_a_reply_has_its_own_decision(helix, mail):
    note = ("learning_memory_write", {"namespace": "n", "key": "k", "value": 1})
    run, first = held(
        helix, calls(note, ("send_email", LETTER), ("send_email", LETTER | {"subject": "Two"})), "Done."
    )
    api = helix.api
    second = api.until(run, "hold.queued", 2)["hold_id"]
    api.rpc("hold.decide", hold_id=second, decision="approve")
    api = helix.restart()
    api.rpc("hold.decide", hold_id=first, decision="reject", comment="Too early.")
    answers = results(api, run)
    assert [each["ok"] for each in answers] == [True, False, True]
    assert "Too early." in answers[1]["preview"]
    assert [each.subject for each in mail.deliveries] == ["Two"]
    assert len(payloads(api.events(run), "memory.written")) == 1


def test_of_simultaneous_approvals_one_wins(helix, mail):
    run, hold = held(helix, SEND, "Done.")

    def approve(_):
        try:
            return helix.api.rpc("hold.decide", hold_id=hold, decision="approve")["state"]
        except RpcError as error:
            return error.code

    with ThreadPoolExecutor(8) as pool:
        outcomes = list(pool.map(approve, range(8)))
    assert (outcomes.count("approved"), outcomes.count(-32011)) == (1, 7)
    helix.api.finish(run)
    assert len(mail.deliveries) == 1


def test_a_hold_that_expires_or_whose_run_is_cancelled_never_approves(helix, mail):
    helix.configure(
        '[[policy]]\ntool = "send_email"\nargs.subject = "Brief"\naction = "hold"\nexpires = "200ms"'
    )
    brief, expired = held(helix, tool("send_email", **LETTER | {"subject": "Brief"}), "Done.")
    cancelled, withdrawn = held(helix, SEND, "Done.")
    api = helix.api
    api.rpc("run.cancel", run_id=cancelled)
    for run, hold in ((brief, expired), (cancelled, withdrawn)):
        assert [each["ok"] for each in results(api, run)] == [False]
        assert api.rpc("hold.get", hold_id=hold)["state"] == "expired"
        assert api.refusal("hold.decide", hold_id=hold, decision="approve").code == -32011
    assert mail.deliveries == []


def test_a_caller_can_tighten_policy_but_not_loosen_it(helix, mail):
    loose = {"helix": {"policy": [{"tool": "*", "action": "allow"}]}}
    _, hold = held(helix, SEND, metadata=loose)
    assert helix.api.rpc("hold.get", hold_id=hold)["reviewer"] == "owner"
    strict = {"helix": {"policy": [{"tool": "helix.send_email", "action": "deny", "reason": "No mail."}]}}
    run = helix.play(SEND, "Done.", tools=["send_email"], metadata=strict)
    assert results(helix.api, run) == [{"ok": False, "preview": "authz_denied: denied by policy: No mail."}]


def test_an_allow_rule_on_recipients_covers_copies_too(helix, mail):
    helix.configure('[[policy]]\ntool = "send_email"\nargs.to = "*@example.com"\naction = "allow"')
    _, hold = held(helix, SEND, tool("send_email", **LETTER, bcc="spy@example.org"))
    assert helix.api.rpc("hold.get", hold_id=hold)["args"]["bcc"] == "spy@example.org"
    assert len(mail.deliveries) == 1


def test_an_agent_asks_a_person_from_the_command_line(helix, mail):
    run, hold = held(helix, tool("ask_person", question="Which quarter?\x1b[2J"), "Done.")
    shown = helix.cli("holds").stdout
    assert hold in shown and "Which quarter?" in shown and "\x1b" not in shown
    assert helix.cli("approve", hold, "--args", "{oops").returncode == 2
    assert helix.json("approve", hold, "--comment", "The third.")["state"] == "approved"
    assert results(helix.api, run) == [{"ok": True, "preview": "The third."}]
    assert json.loads(helix.cli("holds", "--json").stdout) == []
