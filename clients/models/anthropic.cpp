#include <map>

#include "clients/models/dialect.hpp"
#include "clients/models/history.hpp"
#include "protocol/base/text.hpp"

namespace helix::clients {
namespace {

struct BlockMessage {
  std::string_view role;
  std::vector<Json> content;

  HELIX_FIELDS(role, content)
};

Json text_block(std::string_view text) { return json_object("type", "text", "text", text); }

Json cached(const Json& block) {
  return merged(block, json_object("cache_control", json_object("type", "ephemeral")));
}

/// `native` lists the reply's blocks in their order, with a bare `tool_use` standing for each call.
std::vector<Json> model_blocks(const Turn& turn) {
  std::vector<Json> blocks;
  auto next = turn.exchanges.begin();
  const auto add_call = [&] {
    blocks.push_back(json_object("type", "tool_use", "id", next->id, "name", next->name, "input",
                                 Json::trusted(std::string(next->arguments))));
    ++next;
  };
  bool has_text = false;
  for (const JsonView block : turn.native.items()) {
    has_text = has_text || block["type"].view() == "text";
    if (block["type"].view() != "tool_use") {
      blocks.push_back(block.json());
    } else if (next != turn.exchanges.end()) {
      add_call();
    }
  }
  if (!has_text && !turn.text.empty()) blocks.push_back(text_block(turn.text));
  while (next != turn.exchanges.end()) add_call();
  return blocks;
}

std::vector<BlockMessage> block_messages(const std::vector<Turn>& turns) {
  std::vector<BlockMessage> messages;
  const auto add_user_block = [&](Json block) {
    if (messages.empty() || messages.back().role != "user") messages.push_back({"user"});
    messages.back().content.push_back(std::move(block));
  };
  for (const Turn& turn : turns) {
    turn.from_model ? messages.push_back({"assistant", model_blocks(turn)})
                    : add_user_block(text_block(turn.text));
    for (const AnsweredCall& exchange : turn.exchanges) {
      add_user_block(json_object("type", "tool_result", "tool_use_id", exchange.id, "content",
                                 exchange.result, "is_error", exchange.is_error));
    }
  }
  // The previous request's end is marked again, because a mark finds a cached prefix only 20 blocks back.
  for (const std::size_t from_end : {1U, 3U}) {
    if (messages.size() < from_end) break;
    Json& last = messages[messages.size() - from_end].content.back();
    last = cached(last);
  }
  return messages;
}

HttpRequest messages_request(const ProviderSpec& spec, const ModelRequest& request) {
  JsonWriter out;
  out.begin_object();
  write_members(out, "model", spec.model, "max_tokens", request.max_output_tokens, "stream", true);
  if (!spec.effort.empty()) {
    write_members(out, "thinking", json_object("type", "adaptive"), "output_config",
                  json_object("effort", spec.effort));
  }
  std::vector<Json> tools;
  for (const ToolSpec& tool : request.tools) {
    tools.push_back(json_object("name", tool.name, "description", tool.description, "input_schema",
                                portable_schema(tool.parameters)));
  }
  if (!tools.empty()) write_members(out, "tools", tools);
  if (!trim(request.system).empty())
    write_members(out, "system", std::array{cached(text_block(request.system))});
  write_members(out, "messages", block_messages(turns_of(request, spec.kind)));
  out.end_object();

  Headers headers{{"anthropic-version", "2023-06-01"}};
  if (!spec.api_key.empty()) headers["x-api-key"] = spec.api_key;
  return json_post(spec.base_url + (spec.base_url.ends_with("/v1") ? "/messages" : "/v1/messages"),
                   out.take().text(), std::move(headers));
}

class MessagesReader final : public ReplyReader {
 public:
  void take(JsonView event, PartialReply& draft) override {
    const std::string_view type = event["type"].view();
    if (type == "message_start") take_usage(event["message"]["usage"], draft);
    if (type == "content_block_start")
      open_block(blocks_[event["index"].integer()], event["content_block"], draft);
    if (type == "content_block_delta") extend(blocks_[event["index"].integer()], event["delta"], draft);
    if (type == "message_delta") take_ending(event, draft);
    if (type == "message_stop") draft.complete = draft.closed = true;
  }

  Json native() const override {
    std::vector<Json> blocks;
    bool thought = false;
    for (const auto& [index, block] : blocks_) {
      // Thinking that was cut off before its signature can never be sent back.
      if (block.type == "thinking" && !block.seal.empty()) {
        blocks.push_back(json_object("type", block.type, "thinking", block.text, "signature", block.seal));
      }
      if (block.type == "redacted_thinking")
        blocks.push_back(json_object("type", block.type, "data", block.seal));
      if (block.type == "text" && !trim(block.text).empty()) blocks.push_back(text_block(block.text));
      if (block.call) blocks.push_back(json_object("type", block.type));
      thought = thought || !block.seal.empty();
    }
    return thought ? to_json(blocks) : Json();
  }

 private:
  struct Block {
    std::string type;
    std::string text;
    std::string seal;  ///< a signature, or a redacted block's data
    std::optional<std::size_t> call;
  };

  static void open_block(Block& block, JsonView start, PartialReply& draft) {
    block = {start["type"].string(), "", start["data"].string()};
    draft.written += kBlockWeight + weight_of(start["name"].view());
    if (block.type == "tool_use") {
      block.call = draft.calls.size();
      const bool came_whole = !start["input"].members().empty();
      draft.calls.push_back(
          {start["id"].string(), start["name"].string(), came_whole ? start["input"].json().text() : ""});
      draft.written += weight_of(draft.calls.back().arguments);
    }
    extend(block, start, draft);
  }

  static void extend(Block& block, JsonView delta, PartialReply& draft) {
    for (const char* name : {"text", "thinking", "partial_json"})
      draft.written += weight_of(delta[name].view());
    draft.text += delta["text"].view();
    block.text.append(delta["text"].view()).append(delta["thinking"].view());
    block.seal += delta["signature"].view();
    if (block.call) draft.calls[*block.call].arguments += delta["partial_json"].view();
  }

  /// Counts are running totals.
  static void take_usage(JsonView given, PartialReply& draft) {
    if (!given.is_object()) return;
    const Usage before = draft.usage.value_or(Usage{});
    draft.usage = {token_count(given["input_tokens"], before.input_tokens),
                   token_count(given["cache_read_input_tokens"], before.cache_read_tokens),
                   token_count(given["cache_creation_input_tokens"], before.cache_write_tokens),
                   token_count(given["output_tokens"], before.output_tokens)};
  }

  static void take_ending(JsonView event, PartialReply& draft) {
    take_usage(event["usage"], draft);
    const std::string_view reason = event["delta"]["stop_reason"].view();
    if (reason == "max_tokens" || reason == "model_context_window_exceeded") draft.cut_short = true;
    if (reason == "refusal") draft.refusal = event["delta"]["stop_details"]["explanation"].string();
  }

  std::map<std::int64_t, Block> blocks_;
};

}  // namespace

const Dialect kAnthropicMessages{
    messages_request, []() -> std::unique_ptr<ReplyReader> { return std::make_unique<MessagesReader>(); }};

}  // namespace helix::clients
