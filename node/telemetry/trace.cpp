#include "node/telemetry/trace.hpp"

#include "protocol/base/crypto.hpp"
#include "protocol/events/agent.hpp"
#include "protocol/events/run.hpp"

namespace helix::node {
namespace {

constexpr int kInternalSpan = 1;
constexpr int kClientSpan = 3;
constexpr int kErrorStatus = 2;

std::string hashed_id(std::string_view text, std::size_t bytes) {
  return to_hex(sha256(text).substr(0, bytes));
}
std::string span_id(std::string_view text) { return hashed_id(text, 8); }

/// OTLP's JSON writes 64-bit numbers as strings.
std::string nanoseconds(Time time) {
  return std::to_string(std::chrono::nanoseconds(time.time_since_epoch()).count());
}

Json text_value(std::string_view text) { return json_object("stringValue", text); }
Json whole_value(std::int64_t number) { return json_object("intValue", std::to_string(number)); }

Json attribute_list(const std::map<std::string, Json>& attributes) {
  std::vector<Json> list;
  list.reserve(attributes.size());
  for (const auto& [key, value] : attributes) list.push_back(json_object("key", key, "value", value));
  return to_json(list);
}

/// Every plain member of an envelope becomes an attribute.
void add_attributes(std::map<std::string, Json>& attributes, JsonView envelope) {
  for (const auto& [name, value] : envelope.members()) {
    const std::string key = fmt::format("helix.{}", name);
    if (value.is_string()) attributes[key] = text_value(value.view());
    if (value.is_bool()) attributes[key] = json_object("boolValue", value);
    if (value.is_number())
      attributes[key] =
          name.ends_with("usd") ? json_object("doubleValue", value) : whole_value(value.integer());
  }
}

}  // namespace

TraceBuilder::TraceBuilder(const Run& run) : trace_id_(hashed_id(run.top_run_id(), 16)), run_id_(run.id) {
  open_[""] = {
      span_id("span " + run.id),
      run.ancestor_run_ids.empty() ? "" : span_id("span " + run.ancestor_run_ids.back()),
      "invoke_agent " + run.agent_id,
      false,
      run.started_at,
      {{"gen_ai.operation.name", text_value("invoke_agent")}, {"gen_ai.agent.id", text_value(run.agent_id)}}};
}

TraceBuilder::Span& TraceBuilder::open(const std::string& key, std::string name,
                                       const std::string& parent_key) {
  const Span& parent = open_.contains(parent_key) ? open_.at(parent_key) : open_.at("");
  Span span{span_id(event_id(run_id_, seq_)), parent.id, std::move(name), false, time_};
  add_attributes(span.attributes, envelope_);
  return open_[key] = std::move(span);
}

void TraceBuilder::close(const std::string& key, bool failed) {
  auto node = open_.extract(key);
  if (!node) return;
  Span& span = node.mapped();
  add_attributes(span.attributes, envelope_);
  span.attributes["helix.run_id"] = text_value(run_id_);
  finished_.push_back(json_object(
      "traceId", trace_id_, "spanId", span.id, "parentSpanId", span.parent_id, "name", span.name, "kind",
      span.is_call ? kClientSpan : kInternalSpan, "startTimeUnixNano", nanoseconds(span.start),
      "endTimeUnixNano", nanoseconds(std::max(time_, span.start)), "attributes",
      attribute_list(span.attributes), "status", json_object("code", failed ? kErrorStatus : 0)));
}

void TraceBuilder::add(std::uint64_t seq, std::string_view type, Time time, JsonView envelope) {
  if (open_.empty() || envelope["inherited"].boolean()) return;
  seq_ = seq;
  time_ = time;
  envelope_ = envelope;
  if (type == RunStarted::kType || type == RunForked::kType || type == Fault::kType ||
      type == "mission.judged")
    add_attributes(open_.at("").attributes, envelope);
  if (type == RunEnded::kType) end_run();
  add_model_event(type);
  add_call_event(type);
  add_attempt_event(type);
}

void TraceBuilder::add_model_event(std::string_view type) {
  const std::string key = "model";
  if (type == ModelCalled::kType) {
    Span& span = open(key, "chat " + envelope_["model"].string());
    span.is_call = true;
    span.attributes["gen_ai.operation.name"] = text_value("chat");
    span.attributes["gen_ai.request.model"] = text_value(envelope_["model"].view());
  } else if (type == ModelReasoned::kType && open_.contains(key)) {
    const auto usage = from_json<Usage>(envelope_["usage"]);
    open_.at(key).attributes["gen_ai.usage.input_tokens"] = whole_value(usage.prompt_tokens());
    open_.at(key).attributes["gen_ai.usage.output_tokens"] = whole_value(usage.output_tokens);
    close(key);
  } else if (type == ModelFailed::kType) {
    close(key, true);
  }
}

void TraceBuilder::add_call_event(std::string_view type) {
  const std::string call = "call " + envelope_["call_id"].string();
  const std::string tool = envelope_["tool_name"].string();
  if (type == ToolCalled::kType) {
    Span& span = open(call, "execute_tool " + tool);
    span.attributes["gen_ai.operation.name"] = text_value("execute_tool");
    span.attributes["gen_ai.tool.name"] = text_value(tool);
  }
  if (type == ToolReturned::kType) close(call, !envelope_["ok"].boolean());
  if (type == HoldQueued::kType) open(envelope_["hold_id"].string(), "hold " + tool, call);
  if (type == HoldDecided::kType) close(envelope_["hold_id"].string());
}

void TraceBuilder::add_attempt_event(std::string_view type) {
  if (!type.starts_with("attempt.")) return;
  const std::string attempt = "attempt " + envelope_["attempt"].json().text();
  if (type == "attempt.started") open(attempt, "attempt " + envelope_["strategy"].string());
  if (type == "attempt.validated") close(attempt, !envelope_["accepted"].boolean());
}

void TraceBuilder::end_run() {
  // What the ending cut short.
  while (open_.size() > 1) close(std::string(open_.rbegin()->first), true);
  close("", from_json<RunState>(envelope_["state"]) == RunState::error);
}

Json trace_request(std::string_view service_name, const std::vector<Json>& spans) {
  const Json resource =
      json_object("attributes", attribute_list({{"service.name", text_value(service_name)},
                                                {"service.version", text_value(HELIX_VERSION)}}));
  const Json scoped = json_object("scope", json_object("name", "helix"), "spans", spans);
  return json_object("resourceSpans",
                     std::array{json_object("resource", resource, "scopeSpans", std::array{scoped})});
}

}  // namespace helix::node
