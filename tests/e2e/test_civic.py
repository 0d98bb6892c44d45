"""Civic as a gateway behind the gate, against a mock."""

import pytest
from harness import answers, payloads, tool
from mocks.civic import MockCivic

SEND = tool("mcp.civic.mail_send", to="pat")


@pytest.fixture
def civic(helix):
    with MockCivic() as mock:
        helix.env |= mock.env
        helix.configure('[[policy]]\ntool = "mcp.civic.*"\naction = "allow"')
        yield mock


def play(helix, *lines):
    return helix.play(*lines, "Done.", tools=["mcp.civic.*"])


def test_each_authorization_is_a_hold_that_the_browser_releases_even_across_a_restart(helix, civic):
    civic.challenges = 2
    run = play(helix, SEND)
    hold = helix.api.until(run, "hold.queued")
    assert hold["reason"] == "authorization_required" and f"{civic.url}/authorize/0" in hold["note"]
    civic.authorize()
    assert f"{civic.url}/authorize/1" in helix.api.until(run, "hold.queued", 2)["note"]
    api = helix.restart()
    assert civic.performed == []
    civic.authorize()
    assert answers(api, run) == [(True, "mail_send done")]
    assert civic.performed == [("mail_send", {"to": "pat"})]
    assert [each["decided_by"] for each in payloads(api.events(run), "hold.decided")] == ["civic"] * 2


def test_approving_does_not_stand_in_for_authorizing_and_a_failed_authorization_is_final(helix, civic):
    civic.challenges = 1
    run = play(helix, SEND)
    helix.api.rpc("hold.decide", hold_id=helix.api.until(run, "hold.queued")["hold_id"], decision="approve")
    helix.api.until(run, "hold.queued", 2)
    civic.authorize(approve=False)
    [(ok, told)] = answers(helix.api, run)
    assert not ok and "authorization with Civic failed" in told
    assert (len(civic.jobs), civic.performed) == (1, [])


@pytest.mark.parametrize("structured", [True, False])
def test_a_call_that_is_edited_while_it_waits_is_made_as_edited(helix, civic, structured):
    civic.challenges, civic.structured = 1, structured
    run = play(helix, SEND)
    hold = helix.api.until(run, "hold.queued")
    assert f"{civic.url}/authorize/0" in hold["note"]
    civic.challenges = 0
    helix.api.rpc("hold.decide", hold_id=hold["hold_id"], decision="approve", args={"to": "sam"})
    helix.api.finish(run)
    assert civic.performed == [("mail_send", {"to": "sam"})]


def test_denials_are_final_and_a_model_cannot_continue_a_job_itself(helix, civic):
    denied = [tool("mcp.civic.forbidden", code=code) for code in (-32001, -32002, -32603)]
    run = play(helix, *denied, tool("mcp.civic.continue_job", jobId="0"))
    *denials, (_, unknown) = answers(helix.api, run)
    assert [not ok and "Blocked by a guardrail" in told for ok, told in denials] == [True] * 3
    assert "you have no tool" in unknown


def test_a_disabled_tool_vanishes_and_an_expired_token_blocks_only_civic(helix, civic):
    assert "mcp.civic.mail_send" in helix.start().until(play(helix), "preflight.checked")["tools"]
    civic.tools.remove("mail_send")
    assert "mcp.civic.mail_send" not in helix.api.until(play(helix), "preflight.checked")["tools"]
    civic.token = "a newer one"
    run = play(helix, tool("mcp.civic.calendar_list"), tool("inbox_read"))
    (first_ok, told), (second_ok, _) = answers(helix.api, run)
    assert (first_ok, second_ok) == (False, True) and "expired" in told
