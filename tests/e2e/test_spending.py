"""A call costs no more than was set aside for it, and has an end, whatever its provider sends."""

import time

import pytest
from harness import answers, payloads, tool
from missions import strategies
from mocks.model import MockModel, Reply, call
from mocks.web import Answer, MockServer, event_stream, sse

PRICE = "usd_per_mtok = { input = 3, output = 15 }"
PIECE = "and so on " * 20
MOST_PIECES = 100_000


def chat(**delta):
    return sse({"choices": [{"delta": delta}]})


def block(**delta):
    return sse({"type": "content_block_delta", "index": 0, "delta": delta})


ENDLESS = {
    "chat text": ("openai_compat", chat(content=PIECE)),
    "chat blanks": ("openai_compat", chat(content=" " * 200)),
    "chat arguments": ("openai_compat", chat(tool_calls=[{"index": 0, "function": {"arguments": PIECE}}])),
    "chat reasoning": ("openai_compat", chat(reasoning_content=PIECE)),
    "anthropic thinking": ("anthropic", block(thinking=PIECE)),
    "anthropic arguments": ("anthropic", block(partial_json=PIECE)),
    "responses arguments": (
        "openai",
        sse({"type": "response.function_call_arguments.delta", "delta": PIECE}),
    ),
    "responses reasoning": ("openai", sse({"type": "response.reasoning_text.delta", "delta": PIECE})),
}


def provider(server, kind="openai_compat", extra=PRICE):
    return f'[providers.main]\nkind = "{kind}"\nbase_url = "{server.url}/v1"\nmodel = "m"\n{extra}\n'


def spend(helix, server, kind="openai_compat", extra=PRICE, budget=0.1):
    helix.configure(provider(server, kind, extra))
    api = helix.start()
    run = api.run(api.agent("main"), budget_usd=budget)
    return api.events(run), api.rpc("run.get", run_id=run)


def assert_within_reservations(events):
    reserved = [each["usd"] for each in payloads(events, "budget.reserved")]
    settled = [each["cost_usd"] for each in payloads(events, "budget.settled")]
    assert len(settled) == len(reserved) > 0
    assert 0 < sum(settled) <= sum(reserved) and max(settled) <= max(reserved)


@pytest.mark.parametrize("name", ENDLESS)
def test_an_endless_reply_is_cut_where_its_reservation_is_spent(helix, name):
    kind, piece = ENDLESS[name]
    with MockServer(lambda _: event_stream([piece] * MOST_PIECES)) as server:
        events, run = spend(helix, server, kind)
    assert_within_reservations(events)
    [reply] = payloads(events, "model.reasoned")
    assert reply["cut_short"] and reply["cost_usd"] == run["total_cost_usd"] <= 0.1
    # Four characters are taken for a token, and three are counted.
    assert reply["usage"]["output_tokens"] * 3 / 4 * 15e-6 <= 0.1
    assert (run["result"]["error"]["symbol"], payloads(events, "budget.disputed")) == ("budget_exhausted", [])


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 2**62, "completion_tokens": 2**63 - 1},
        {"prompt_tokens": 1e300, "total_tokens": -(2**63)},
    ],
)
def test_impossible_counts_are_not_believed(helix, usage):
    pieces = [chat(content="Done."), sse({"usage": usage}), "data: [DONE]\n\n"]
    with MockServer(lambda _: event_stream(pieces)) as server:
        events, run = spend(helix, server, budget=10)
    assert_within_reservations(events)
    assert (run["state"], payloads(events, "budget.disputed")) == ("complete", [])


@pytest.mark.parametrize("price", [PRICE, ""])
def test_a_claim_beyond_the_reservation_is_recorded_and_stops_further_calls(helix, price):
    asks = chat(tool_calls=[{"index": 0, "function": {"name": "inbox_read", "arguments": "{}"}}])
    pieces = [asks, sse({"usage": {"prompt_tokens": 9, "cost": 190}}), "data: [DONE]\n\n"]
    with MockServer(lambda _: event_stream(pieces)) as server:
        events, run = spend(helix, server, extra=price, budget=1)
    [disputed] = payloads(events, "budget.disputed")
    assert (disputed["claimed_usd"], len(server.received)) == (190, 1)
    assert disputed["charged_usd"] == run["total_cost_usd"] <= (0.2 if price else 1)
    assert "the provider claims" in run["result"]["reason"]


@pytest.mark.parametrize(
    ("piece", "content_type"),
    [
        (": keep-alive\n\n", "text/event-stream"),
        (sse({"type": "ping"}), "text/event-stream"),
        (chat(content=""), "text/event-stream"),
        ("\n", "application/json"),
    ],
)
def test_a_call_that_is_only_kept_alive_ends(helix, piece, content_type):
    def forever():
        for _ in range(1200):
            yield piece
            time.sleep(0.05)

    with MockServer(lambda _: Answer(forever(), headers={"Content-Type": content_type})) as server:
        helix.configure("[limits]\nmodel_attempts = 1")
        events, run = spend(helix, server, extra=PRICE + "\nidle_timeout_seconds = 1")
    assert [each["kind"] for each in payloads(events, "model.failed")] == ["upstream_error"]
    assert run["state"] == "error"
    assert run["total_cost_usd"] == payloads(events, "budget.reserved")[0]["usd"] > 0
    assert "broke off" not in run["result"]["reason"] and "not a model's reply" not in run["result"]["reason"]


def test_a_missions_plan_bids_and_attempts_keep_to_the_same_rule(lab):
    with MockServer(lambda _: event_stream([chat(content=PIECE)] * MOST_PIECES)) as server:
        lab.configure(provider(server) + strategies("fast", "safe"))
        result = lab.mission("Mend the discounts", "--budget-usd", "1", code=1)
    events = lab.events(result["run_id"])
    assert_within_reservations(events)
    planned = payloads(events, "budget.reserved")[0]["usd"]
    assert payloads(events, "plan.drafted")[0]["cost_usd"] <= planned
    prompt = "".join(each["content"] for each in server.received[0].json()["messages"])
    assert planned >= (len(prompt) * 3 + 4096 * 15) / 1e6
    assert result["cost_usd"] <= 1 + 1e-9


def test_the_model_is_told_its_limits_and_cannot_sleep_past_its_deadline(helix):
    with MockModel([call("sleep", duration_seconds=864_000), Reply("Done.")]) as model:
        helix.configure(model.toml())
        api = helix.start()
        run = api.run(api.agent(ceilings={"max_wall_seconds": 321}), budget_usd=0.75)
        assert api.finish(run)["state"] == "complete"
    assert "321 seconds" in model.requests[0].system and "$0.75" in model.requests[0].system
    [refusal] = model.requests[1].results
    assert refusal.is_error and "the run's deadline is 20" in refusal.text


def test_a_sleep_is_refused_in_the_last_cycle(helix):
    run = helix.play(tool("sleep", duration_seconds=60), "Done.", ceilings={"max_cycles": 1})
    assert "last cycle" in answers(helix.api, run)[0][1]
    assert helix.api.finish(run)["state"] == "complete"
