"""The agent loop against each provider's dialect, with the faults that providers and models really have."""

import json

import pytest
from harness import eventually, payloads
from mocks.model import KINDS, Call, Failure, MockModel, Reply, call

every_kind = pytest.mark.parametrize("kind", KINDS)
NOTE = {"namespace": "notes", "key": "k", "value": "v"}
REMEMBER = call("learning_memory_write", **NOTE)


def begin(helix, model, kind="anthropic", extra="", goal="Do the job.", **options):
    helix.configure(model.toml("main", kind, extra=extra))
    api = helix.start()
    return api, api.run(api.agent("main", **options), goal)


def failures(api, run):
    return [each["kind"] for each in payloads(api.events(run), "model.failed")]


@every_kind
def test_thinking_goes_back_intact_even_after_a_restart(helix, kind):
    first = Reply("Noting é😀.", [Call("learning_memory_write", NOTE), Call("inbox_read")])
    with MockModel([first, call("sleep", duration_seconds=600), "Done."]) as model:
        api, run = begin(helix, model, kind)
        api.until(run, "run.waiting", on="timer")
        api = helix.restart()
        api.rpc("run.continue", run_id=run)
        assert api.finish(run)["result"]["final_message"] == "Done."
    replies = [message for message in model.requests[-1].messages if message.role == "assistant"]
    assert [each.has_thinking for each in replies] == [True, True]
    assert (replies[0].text, replies[0].calls[0].arguments) == (first.text, NOTE)


@every_kind
def test_cost_is_exactly_the_reported_usage_at_the_configured_prices(helix, kind):
    usage = {"input": 100, "cache_read": 2000, "cache_write": 300, "output": 40}
    with MockModel([Reply("Done.", usage=usage)]) as model:
        prices = "usd_per_mtok = { input = 2, output = 10, cache_read = 0.2, cache_write = 2.5 }"
        api, run = begin(helix, model, kind, prices)
        [ended] = payloads(api.events(run), "run.ended")
    assert ended["cost_usd"] == pytest.approx((200 + 400 + 750 + 400) / 1e6)


def test_each_request_reads_the_one_before_from_the_cache(helix):
    with MockModel([REMEMBER, REMEMBER, "Done."]) as model:
        api, run = begin(helix, model)
        usages = [each["usage"] for each in payloads(api.events(run), "model.reasoned")]
    assert [each["cache_read_tokens"] > 0 for each in usages] == [False, True, True]


@pytest.mark.parametrize("kind", ["anthropic", "openai", "gemini"])
def test_a_key_in_the_environment_is_all_the_configuration_needed(helix, kind):
    with MockModel(["Done."], api_key="the-key-0123456789") as model:
        helix.env |= {
            f"{kind.upper()}_API_KEY": model.api_key,
            f"{kind.upper()}_BASE_URL": model.base_url(kind),
        }
        api = helix.start()
        [ended] = payloads(api.events(api.run(api.agent())), "run.ended")
    assert ended["state"] == "complete" and ended["cost_usd"] > 0


def test_a_wrong_key_ends_the_run_at_once_and_is_not_repeated_back(helix):
    helix.env["MODEL_KEY"] = "the-wrong-key-0123456789"
    with MockModel(api_key="another") as model:
        api, run = begin(helix, model, "openai", 'api_key_env = "MODEL_KEY"')
        assert failures(api, run) == ["auth_failed"]
    assert helix.env["MODEL_KEY"] not in json.dumps([api.events(run), api.finish(run)])


@every_kind
def test_blank_replies_and_bad_ids_or_names_never_spoil_later_requests(helix, kind):
    odd = [Call("inbox_read", id="same"), Call("inbox_read", id="same"), Call("no such.tool", "", id="")]
    with MockModel([" \n", Reply("\n", odd), Reply(calls=odd[:1]), Reply(), "Done."]) as model:
        api, run = begin(helix, model, kind)
        assert api.finish(run)["state"] == "complete"
    assert [each.is_error for each in model.requests[-1].results] == [False, False, True, False]


@every_kind
def test_a_call_that_was_cut_off_is_not_run_and_the_model_is_told(helix, kind):
    cut = Call("save_artifact", '{"name": "a.txt", "mimeType": "text/plain", "content": "half of')
    with MockModel([Reply(calls=[cut], ending="cut_short"), "Done."]) as model:
        api, run = begin(helix, model, kind, tools=["helix.save_artifact"])
        assert payloads(api.events(run), "artifact.created") == []
    [told] = model.requests[-1].results
    assert told.is_error and "cut short" in told.text


@every_kind
def test_a_stream_that_stalls_breaks_or_errs_is_retried_without_doubling_its_text(helix, kind):
    mishaps = [Reply("A false start.", mishap=each) for each in ("stall", "hang_up", "error")]
    with MockModel([*mishaps, "The answer."]) as model:
        api, run = begin(helix, model, kind, "idle_timeout_seconds = 3")
        assert failures(api, run) == ["upstream_error"] * 3
    assert api.finish(run)["result"]["final_message"] == "The answer."
    assert "A false" not in model.requests[-1].text


def test_a_run_can_be_cancelled_while_its_stream_is_silent(helix):
    with MockModel([Reply("Thinking aloud.", mishap="stall")]) as model:
        api, run = begin(helix, model)
        api.until(run, "model.delta")
        api.rpc("run.cancel", run_id=run)
        assert api.finish(run)["state"] == "cancelled"


def test_retries_are_bounded_and_a_refusal_is_final(helix):
    helix.configure("[limits]\nmodel_attempts = 2")
    with MockModel([Failure(529), Failure(500), Reply(ending="refusal")]) as model:
        api, run = begin(helix, model)
        assert failures(api, run) == ["upstream_error"] * 2
        assert api.finish(run)["state"] == "error"
        assert failures(api, api.run(api.agent("main"))) == ["refused"]


def test_a_rate_limit_parks_the_run_until_it_resets_across_a_restart(helix):
    quota = {"x-ratelimit-remaining-tokens": 0, "x-ratelimit-reset-tokens": "1h"}
    with MockModel([Failure(429, headers=quota), "Done."]) as model:
        api, run = begin(helix, model, "openai")
        until = api.until(run, "run.waiting", on="provider")["until"]
        api = helix.restart()
        assert (api.rpc("run.get", run_id=run)["wake_at"], len(model.requests)) == (until, 1)
        api.rpc("run.continue", run_id=run)
        assert api.finish(run)["state"] == "complete"


def test_thinking_that_the_provider_refuses_is_dropped_and_the_run_goes_on(helix):
    refused = Failure(400, "Invalid `signature` in `thinking` block")
    with MockModel([REMEMBER, refused, "Done."]) as model:
        api, run = begin(helix, model)
        assert api.finish(run)["state"] == "complete"
    assert not any(each.has_thinking for each in model.requests[-1].messages)


@every_kind
@pytest.mark.parametrize("declared", [True, False])
def test_a_long_history_is_compacted_and_keeps_the_current_request(helix, kind, declared):
    steps = [call("learning_memory_write", **NOTE | {"key": "report-a"}), call("sleep", duration_seconds=600)]
    steps += [
        call("learning_memory_write", **NOTE | {"key": f"b{n}", "value": "x" * 5000}) for n in range(12)
    ]
    with MockModel([*steps, "Done."], context_bytes=50_000) as model:
        size = f"context_tokens = {12_000 if declared else 200_000}"
        api, run = begin(helix, model, kind, size, goal="Write report A.", directives="Never guess.")
        api.until(run, "run.waiting", on="timer")
        api.rpc("run.say", run_id=run, text="Now write report B, in French.")
        assert api.finish(run)["state"] == "complete"
    assert payloads(api.events(run), "context.compacted")
    assert model.overflows == 0 if declared else 0 < model.overflows < 4
    for kept in ("Never guess.", "Write report A.", "report-a", "Now write report B, in French."):
        assert kept in model.requests[-1].text


def test_an_agent_that_repeats_a_failing_call_is_stopped(helix):
    with MockModel(lambda _: call("learning_memory_write")) as model:
        api, run = begin(helix, model)
        assert "stuck" in api.until(run, "error")["message"]
    assert len(model.requests) < 10


def test_agents_that_each_start_three_more_stay_within_one_budget_across_a_restart(helix):
    child = {"name": "child", "constitution": {}, "toolset_subset": [], "initial_goal": "Delegate."}

    def multiply(request):
        spawns = [Call("spawn_subagent", child | {"name": f"child{request.turn}"})] * 3
        return Reply(calls=spawns, usage={"input": 1, "output": 1000})

    with MockModel(multiply) as model:
        prices = "usd_per_mtok = { input = 0, output = 100 }\nmax_output_tokens = 1000"
        api, run = begin(helix, model, extra=prices, metadata={"helix": {"budget_usd": 0.85}})
        eventually(lambda: len(model.requests) >= 3)
        api = helix.restart()
        assert api.until(run, "error")["symbol"] == "budget_exhausted"
        runs = api.rpc("run.list")["runs"]
    assert 1 < len(runs) <= 5
    assert len(model.requests) <= 8
