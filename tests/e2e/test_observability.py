import base64
import json

from google.protobuf import json_format
from harness import calls, eventually, tool
from mocks.web import Answer, MockServer
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

ASK = ("ask_person", {"question": "okapi?"})
SPAWN = ("spawn_subagent", {"name": "okapi", "initial_goal": "okapi"})


class Collector(MockServer):
    """Parses OTLP's JSON with the official messages, which refuse an unknown field."""

    def __init__(self, statuses=()):
        super().__init__()
        self.statuses, self.spans, self.services = list(statuses), [], set()

    def answer(self, received):
        if self.statuses:
            return Answer({}, status=self.statuses.pop(0))
        assert (received.path, received.headers["content-type"]) == ("/v1/traces", "application/json")

        def ids_in_base64(members):
            """OTLP departs from protobuf's JSON in writing ids in hexadecimal."""
            ids = members.keys() & {"traceId", "spanId", "parentSpanId"}
            return members | {name: base64.b64encode(bytes.fromhex(members[name])).decode() for name in ids}

        body = json.loads(received.body, object_hook=ids_in_base64)
        [resource] = json_format.ParseDict(body, ExportTraceServiceRequest()).resource_spans
        self.services.add(attributes(resource.resource)["service.name"])
        self.spans += resource.scope_spans[0].spans
        return {}

    def named(self, start):
        return [span for span in self.spans if span.name.startswith(start)]


def attributes(holder):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in holder.attributes}


def scrape(api):
    response = api.http.get("/metrics")
    assert response.headers["content-type"].startswith("text/plain; version=0.0.4")
    samples = (each for family in text_string_to_metric_families(response.text) for each in family.samples)
    return {(each.name, *each.labels.values()): each.value for each in samples}


def asking_run(helix):
    """A run that is held, with a call that failed, and content that must show nowhere."""
    provider = helix.script(calls(("okapi_tool", {}), ASK, text="okapi"), "okapi")
    api = helix.api if helix.process else helix.start()
    run = api.run(api.agent(provider, tools=["ask_person"], prompt="okapi"), "okapi", subject_ids=["okapi"])
    api.until(run, "run.waiting")
    return run, api.until(run, "hold.queued")["hold_id"]


def test_metrics_count_what_happened_and_need_a_key(helix):
    run, hold = asking_run(helix)
    api = helix.api
    assert api.http.get("/metrics", headers={"Authorization": ""}).status_code == 401
    assert helix.key("memory", "memory.read").http.get("/metrics").status_code == 403
    assert {("helix_holds_pending",): 1, ("helix_runs", "sleeping"): 1}.items() <= scrape(api).items()
    api.rpc("hold.decide", hold_id=hold, decision="approve")
    api.finish(run)
    after = scrape(helix.key("prometheus", "run.read"))
    assert {
        ("helix_holds_pending",): 0,
        ("helix_runs_started_total",): 1,
        ("helix_runs_ended_total", "complete"): 1,
        ("helix_run_seconds_bucket", "+Inf"): 1,
        ("helix_ticks_total",): 2,
        ("helix_tool_calls_total", "deny"): 1,
        ("helix_tool_calls_total", "hold"): 1,
        ("helix_tool_failures_total",): 1,
        ("helix_holds_decided_total", "approve"): 1,
        ("helix_hold_wait_seconds_count",): 1,
        ("helix_journal_ok",): 1,
    }.items() <= after.items()
    assert 0 < after["helix_journal_syncs_total",] <= after["helix_journal_commits_total",]


def test_the_log_is_json_lines_without_content(helix):
    helix.start(wrapper=("sh", "-c", 'exec "$@" >/dev/null', "sh"))
    run, hold = asking_run(helix)
    helix.api.rpc("hold.decide", hold_id=hold, decision="approve", comment="okapi")
    helix.api.finish(run)
    helix.configure('[telemetry]\nlog_level = "warning"')
    failed = helix.api.finish(helix.play(tool("sleep", duration_seconds=0), ceilings={"max_cycles": 1}))["id"]
    helix.json("stop")
    text = helix.log.read_text()
    assert "okapi" not in text and helix.api.token not in text
    lines = [json.loads(line) for line in text.splitlines()]
    assert all({"time", "level", "message"} <= line.keys() for line in lines)
    told = [(line["message"], line.get("run_id")) for line in lines]
    kinds = ("run.started", "hold.queued", "hold.decided", "run.ended")
    assert told == [("server.started", None), *((kind, run) for kind in kinds), ("error", failed)]
    assert lines[-1]["envelope"]["symbol"] == "ceiling_exceeded"


def test_a_trace_has_the_runs_calls_and_holds_across_a_restart_and_no_content(helix):
    with Collector() as collector:
        helix.configure(f'[telemetry]\notlp_endpoint = "{collector.url}/"')
        run, hold = asking_run(helix)
        helix.restart().rpc("hold.decide", hold_id=hold, decision="approve")
        [top] = eventually(lambda: collector.named("invoke_agent"))
    assert b"okapi" not in b"".join(each.body for each in collector.received)
    assert (len(top.trace_id), len(top.span_id), top.parent_span_id) == (16, 8, b"")
    assert {"helix.run_id": run, "helix.state": "complete"}.items() <= attributes(top).items()
    assert [span.parent_span_id for span in collector.named("chat")] == [top.span_id] * 2
    unknown, ask = collector.named("execute_tool")
    assert (unknown.status.code, ask.status.code) == (2, 0)
    [held] = collector.named("hold")
    assert (held.parent_span_id, attributes(held)["helix.decided_by"]) == (ask.span_id, "owner")
    for span in collector.spans:
        assert span.trace_id == top.trace_id
        assert top.start_time_unix_nano <= span.start_time_unix_nano <= span.end_time_unix_nano
        assert span.end_time_unix_nano <= top.end_time_unix_nano


def test_the_standard_variables_are_obeyed_and_a_child_joins_its_parents_trace(helix):
    with Collector(statuses=[503]) as collector:
        helix.env |= {
            "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url,
            "OTEL_EXPORTER_OTLP_HEADERS": "x-team=blue%20sky, x-more=1",
            "OTEL_SERVICE_NAME": "agents",
        }
        run = helix.play(
            calls(SPAWN), "Done.", "Done.", tools=["spawn_subagent"], ceilings={"max_subagents": 1}
        )
        eventually(lambda: len(collector.named("invoke_agent")) == 2)
    child, parent = collector.named("invoke_agent")
    assert attributes(parent)["helix.run_id"] == run
    assert (child.trace_id, child.parent_span_id) == (parent.trace_id, parent.span_id)
    assert (collector.received[-1].headers["x-team"], collector.services) == ("blue sky", {"agents"})


def test_a_long_run_comes_in_several_requests_and_a_refusal_costs_only_the_trace(helix):
    notes = [("learning_memory_write", {"namespace": "n", "key": str(n), "value": n}) for n in range(600)]
    with Collector(statuses=[400]) as collector:
        helix.configure(f'[telemetry]\notlp_endpoint = "{collector.url}"')
        refused = helix.play("Done.")
        assert helix.api.finish(refused)["state"] == "complete"
        eventually(lambda: scrape(helix.api)["helix_traces_total", "lost"] == 1)
        helix.play(calls(*notes), "Done.", ceilings={"max_tool_calls_per_cycle": 1000})
        eventually(lambda: collector.named("invoke_agent"))
    assert len(collector.received) == 3
    assert len({span.span_id for span in collector.named("execute_tool")}) == 600
