#include "clients/models/dialect.hpp"
#include "clients/models/history.hpp"
#include "clients/models/openai.hpp"
#include "protocol/base/crypto.hpp"
#include "protocol/base/text.hpp"

namespace helix::clients {
namespace {

/// `native` lists the reply's items in their order, with only the `id` of each `function_call`.
void add_model_items(const Turn& turn, std::vector<Json>& input) {
  auto next = turn.exchanges.begin();
  const auto add_call = [&](const Json& start) {
    input.push_back(
        merged(start, json_object("call_id", next->id, "name", next->name, "arguments", next->arguments)));
    ++next;
  };
  for (const JsonView item : turn.native.items()) {
    if (item["type"].view() != "function_call") {
      input.push_back(item.json());
    } else if (next != turn.exchanges.end()) {
      add_call(item.json());
    }
  }
  if (!turn.native.exists() && !turn.text.empty())
    input.push_back(json_object("role", "assistant", "content", turn.text));
  while (next != turn.exchanges.end()) add_call(json_object("type", "function_call"));
  for (const AnsweredCall& exchange : turn.exchanges) {
    input.push_back(json_object("type", "function_call_output", "call_id", exchange.id, "output",
                                flagged_result(exchange)));
  }
}

HttpRequest responses_request(const ProviderSpec& spec, const ModelRequest& request) {
  constexpr std::int64_t kSmallestOutputCap = 16;
  JsonWriter out;
  out.begin_object();
  // Nothing is kept at the provider, so the journal alone can continue the conversation.
  write_members(out, "model", spec.model, "max_output_tokens",
                std::max(request.max_output_tokens, kSmallestOutputCap), "stream", true, "store", false);
  // Models that do not reason refuse this.
  if (!spec.model.starts_with("gpt-4")) write_members(out, "include", names("reasoning.encrypted_content"));
  if (!spec.effort.empty()) write_members(out, "reasoning", json_object("effort", spec.effort));
  if (!request.cache_key.empty()) write_members(out, "prompt_cache_key", to_hex(sha256(request.cache_key)));
  if (!trim(request.system).empty()) write_members(out, "instructions", request.system);
  std::vector<Json> tools;
  for (const ToolSpec& tool : request.tools) {
    tools.push_back(json_object("type", "function", "name", tool.name, "description", tool.description,
                                "parameters", portable_schema(tool.parameters), "strict", false));
  }
  if (!tools.empty()) write_members(out, "tools", tools);
  std::vector<Json> input;
  for (const Turn& turn : turns_of(request, spec.kind)) {
    turn.from_model ? add_model_items(turn, input)
                    : input.push_back(json_object("role", "user", "content", turn.text));
  }
  write_members(out, "input", input);
  out.end_object();
  return openai_post(spec, "/responses", out.take());
}

class ResponsesReader final : public ReplyReader {
 public:
  void take(JsonView event, PartialReply& draft) override {
    const std::string_view type = event["type"].view();
    // Text, arguments and reasoning all come as deltas, and then again whole.
    const std::int64_t weight = weight_of(event["delta"].view());
    draft.written += weight;
    item_weight_ += weight;
    if (type == "response.output_text.delta") draft.text += event["delta"].view();
    if (type == "response.refusal.done") draft.refusal = event["refusal"].string();
    if (type == "response.output_item.done") take_item(event["item"], draft);
    if (type == "error") draft.error = event.json();
    if (type == "response.completed" || type == "response.incomplete" || type == "response.failed") {
      take_ending(event["response"], type, draft);
    }
  }

  Json native() const override {
    return kept_ == 0 || !can_replay_ ? Json() : to_json(std::span(items_).first(kept_));
  }

 private:
  void take_item(JsonView item, PartialReply& draft) {
    const std::string_view type = item["type"].view();
    const std::int64_t whole = weight_of(item["arguments"].view(item["content"][0]["text"].view()));
    draft.written += kBlockWeight + std::max<std::int64_t>(whole - std::exchange(item_weight_, 0), 0);
    if (type == "reasoning") {
      can_replay_ = can_replay_ && !item["encrypted_content"].view().empty();
      items_.push_back(item.json());
      return;
    }
    if (type == "function_call") {
      draft.calls.push_back({item["call_id"].string(), item["name"].string(), item["arguments"].string()});
      items_.push_back(json_object("type", type, "id", item["id"]));
    } else if (type == "message" && !trim(item["content"][0]["text"].view()).empty()) {
      items_.push_back(item.json());
    } else {
      return;
    }
    kept_ = items_.size();
  }

  static void take_ending(JsonView response, std::string_view type, PartialReply& draft) {
    if (const JsonView usage = response["usage"]; usage.is_object()) {
      draft.usage = openai_usage(token_count(usage["input_tokens"]), usage["input_tokens_details"],
                                 token_count(usage["output_tokens"]));
    }
    if (type == "response.failed")
      draft.error = response["error"].is_null() ? to_json("the response failed") : response["error"].json();
    if (response["incomplete_details"]["reason"].view() == "content_filter") {
      draft.refusal = "its content filter stopped the reply";
    }
    draft.cut_short = type == "response.incomplete";
    draft.complete = draft.closed = true;
  }

  std::vector<Json> items_;
  std::size_t kept_ = 0;  ///< leaves out reasoning at the end, which is refused without an item after it
  bool can_replay_ = true;
  std::int64_t item_weight_ = 0;  ///< of the deltas since the last whole item
};

}  // namespace

const Dialect kOpenAiResponses{
    responses_request, []() -> std::unique_ptr<ReplyReader> { return std::make_unique<ResponsesReader>(); }};

}  // namespace helix::clients
