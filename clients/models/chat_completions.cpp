#include <map>

#include "clients/http/address.hpp"
#include "clients/models/dialect.hpp"
#include "clients/models/history.hpp"
#include "clients/models/openai.hpp"
#include "protocol/base/text.hpp"

namespace helix::clients {
namespace {

/// `native` is `{message, calls}`: members to put back on the message, and each call's `extra_content`.
Json assistant_chat_message(const Turn& turn, ProviderKind kind) {
  std::vector<Json> calls;
  for (const AnsweredCall& exchange : turn.exchanges) {
    Json extra = turn.native["calls"][calls.size()].json();
    if (extra.is_null() && calls.empty() && kind == ProviderKind::gemini) {
      // Gemini refuses a call with no signature. This is its documented stand-in for one that was dropped.
      extra = json_object("google", json_object("thought_signature", "skip_thought_signature_validator"));
    }
    const Json call = json_object("id", exchange.id, "type", "function", "function",
                                  json_object("name", exchange.name, "arguments", exchange.arguments));
    calls.push_back(extra.is_null() ? call : merged(call, json_object("extra_content", extra)));
  }
  JsonWriter out;
  out.begin_object();
  write_members(out, "role", "assistant", "content", turn.text.empty() ? Json() : to_json(turn.text));
  if (!calls.empty()) write_members(out, "tool_calls", calls);
  for (const auto& [name, value] : turn.native["message"].members()) write_members(out, name, value);
  out.end_object();
  return out.take();
}

std::vector<Json> chat_messages(const ModelRequest& request, ProviderKind kind) {
  std::vector<Json> messages;
  if (!trim(request.system).empty())
    messages.push_back(json_object("role", "system", "content", request.system));
  // Some chat templates refuse two user messages running.
  std::string said;
  const auto flush = [&] {
    if (!said.empty()) messages.push_back(json_object("role", "user", "content", std::exchange(said, "")));
  };
  for (const Turn& turn : turns_of(request, kind)) {
    if (!turn.from_model) {
      said.append(said.empty() ? "" : "\n\n").append(turn.text);
      continue;
    }
    flush();
    messages.push_back(assistant_chat_message(turn, kind));
    for (const AnsweredCall& exchange : turn.exchanges) {
      messages.push_back(
          json_object("role", "tool", "tool_call_id", exchange.id, "content", flagged_result(exchange)));
    }
  }
  flush();
  return messages;
}

HttpRequest chat_request(const ProviderSpec& spec, const ModelRequest& request) {
  const std::string host = origin_of(spec.base_url)->host;
  // OpenAI's reasoning models refuse the old name for the cap, and Ollama ignores the new one.
  const bool is_openai = host == "api.openai.com" || host.ends_with(".openai.azure.com") ||
                         spec.model.starts_with("gpt-5") || spec.model.starts_with("gpt-6");
  JsonWriter out;
  out.begin_object();
  write_members(out, "model", spec.model, is_openai ? "max_completion_tokens" : "max_tokens",
                request.max_output_tokens, "stream", true, "stream_options",
                json_object("include_usage", true));
  if (!spec.effort.empty()) write_members(out, "reasoning_effort", spec.effort);
  if (host == "openrouter.ai" && spec.model.starts_with("anthropic/")) {
    write_members(out, "cache_control", json_object("type", "ephemeral"));
  }
  std::vector<Json> tools;
  for (const ToolSpec& tool : request.tools) {
    tools.push_back(json_object("type", "function", "function",
                                ToolSpec{tool.name, tool.description, portable_schema(tool.parameters)}));
  }
  if (!tools.empty()) write_members(out, "tools", tools);
  write_members(out, "messages", chat_messages(request, spec.kind));
  out.end_object();
  return openai_post(spec, "/chat/completions", out.take());
}

/// Tolerant, because every server that speaks this dialect bends it.
class ChatReader final : public ReplyReader {
 public:
  void take(JsonView chunk, PartialReply& draft) override {
    take_usage(chunk["usage"], draft);
    const JsonView choice = chunk["choices"][0];
    // A server that does not stream sends the whole message instead.
    const JsonView delta = choice["delta"].is_object() ? choice["delta"] : choice["message"];
    const std::size_t shown = draft.text.size();
    draft.text += delta["content"].view();
    for (const JsonView part : delta["content"].items()) draft.text += part["text"].view();
    if (!delta["refusal"].view().empty())
      draft.refusal = draft.refusal.value_or("") + delta["refusal"].string();
    for (const JsonView piece : delta["tool_calls"].items()) take_call(piece, draft);
    for (const char* name : {"reasoning_content", "reasoning"}) {
      if (!delta[name].view().empty()) reasoning_[name] += delta[name].view();
    }
    for (const JsonView detail : delta["reasoning_details"].items()) take_detail(detail);
    draft.written += weight_of(std::string_view(draft.text).substr(shown)) +
                     weight_of(delta["refusal"].view()) + reasoning_weight(delta);

    const std::string_view reason = choice["finish_reason"].view();
    if (!reason.empty() || choice["message"].is_object()) draft.complete = true;
    if (reason == "length") draft.cut_short = true;
    if (reason == "content_filter") draft.refusal = "its content filter stopped the reply";
    if (reason == "error")
      draft.error = choice["error"].is_null() ? to_json("the reply broke off") : choice["error"].json();
  }

  Json native() const override {
    std::map<std::string, Json> message;
    for (const auto& [name, text] : reasoning_) message[name] = to_json(text);
    std::vector<Json> details;
    details.reserve(details_.size());
    for (const Detail& detail : details_)
      details.push_back(merged(to_json(detail.fixed), to_json(detail.growing)));
    if (!details.empty()) message["reasoning_details"] = to_json(details);
    if (message.empty() && extras_.empty()) return {};
    return json_object("message", message, "calls", extras_);
  }

 private:
  /// One of OpenRouter's reasoning blocks, whose text arrives in pieces.
  struct Detail {
    std::map<std::string, Json> fixed;
    std::map<std::string, std::string> growing;
  };

  /// Some servers send the same reasoning in several forms.
  static std::int64_t reasoning_weight(JsonView delta) {
    std::int64_t details = 0;
    for (const JsonView detail : delta["reasoning_details"].items()) {
      details += weight_of(detail["text"].view(detail["summary"].view())) +
                 (detail["data"].exists() ? kBlockWeight : 0);
    }
    std::int64_t parts = 0;
    for (const JsonView part : delta["content"].items()) {
      for (const JsonView thought : part["thinking"].items()) parts += weight_of(thought["text"].view());
    }
    return std::max(
        {weight_of(delta["reasoning_content"].view()), weight_of(delta["reasoning"].view()), details, parts});
  }

  static void take_usage(JsonView given, PartialReply& draft) {
    if (!given["prompt_tokens"].is_number()) return;
    const std::int64_t prompt = token_count(given["prompt_tokens"]);
    // Gemini bills thinking as output, yet counts it in the total alone.
    const std::int64_t output =
        std::max(token_count(given["completion_tokens"]), token_count(given["total_tokens"]) - prompt);
    draft.usage = openai_usage(prompt, given["prompt_tokens_details"], output);
    if (given["cost"].number() > 0) draft.cost_usd = given["cost"].number();
  }

  void take_call(JsonView piece, PartialReply& draft) {
    const std::string_view id = piece["id"].view();
    const std::string_view name = piece["function"]["name"].view();
    const std::int64_t index = piece["index"].integer(-1);
    auto slot = call_at_.find(index);
    if (slot == call_at_.end() || (!name.empty() && is_another(draft.calls[slot->second], piece))) {
      slot = call_at_.insert_or_assign(index, draft.calls.size()).first;
      call_at_[-1] = draft.calls.size();
      draft.calls.emplace_back();
      draft.written += kBlockWeight + weight_of(name);
    }
    DraftCall& call = draft.calls[slot->second];
    if (call.id.empty()) call.id = id;
    if (call.name.empty()) call.name = name;
    const JsonView arguments = piece["function"]["arguments"];
    const std::string more = arguments.is_object() ? arguments.json().text() : arguments.string();
    call.arguments += more;
    draft.written += weight_of(more);
    if (!piece["extra_content"].is_null()) {
      extras_.resize(draft.calls.size());
      extras_[slot->second] = piece["extra_content"].json();
    }
  }

  /// Whether a piece that names a tool starts a new call, for servers that give calls no index, or all one.
  static bool is_another(const DraftCall& open, JsonView piece) {
    const std::string_view id = piece["id"].view();
    if (!id.empty() && !open.id.empty()) {
      if (id != open.id) return true;
      // Some repeat the id and the name on every piece, an empty last one included.
      if (piece["function"]["arguments"].view().empty()) return false;
    }
    return try_result([&] { return JsonDoc::parse(open.arguments); }).ok();
  }

  void take_detail(JsonView piece) {
    const auto same = [&](const char* name) {
      const auto& last = details_.back().fixed;
      return (last.contains(name) ? last.at(name) : Json()) == piece[name].json();
    };
    if (details_.empty() || piece["data"].exists() || !same("type") || !same("index"))
      details_.emplace_back();
    for (const auto& [name, value] : piece.members()) {
      if (name == "text" || name == "summary") {
        details_.back().growing[std::string(name)] += value.view();
      } else if (!value.is_null()) {
        details_.back().fixed[std::string(name)] = value.json();
      }
    }
  }

  std::map<std::int64_t, std::size_t> call_at_;  ///< by the server's index; -1 is the latest call
  std::vector<Json> extras_;
  std::map<std::string, std::string> reasoning_;
  std::vector<Detail> details_;
};

}  // namespace

const Dialect kChatCompletions{
    chat_request, []() -> std::unique_ptr<ReplyReader> { return std::make_unique<ChatReader>(); }};

}  // namespace helix::clients
