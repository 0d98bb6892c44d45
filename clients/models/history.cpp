#include "clients/models/history.hpp"

#include <algorithm>
#include <set>

#include "protocol/base/text.hpp"

namespace helix::clients {
namespace {

constexpr std::size_t kMaxCallIdBytes = 40;
constexpr std::size_t kMaxToolNameBytes = 64;

bool is_unsafe(unsigned char c) { return std::isalnum(c) == 0 && c != '_' && c != '-'; }

std::string_view unless_blank(std::string_view text, std::string_view stand_in) {
  return trim(text).empty() ? stand_in : text;
}

AnsweredCall open_exchange(const ToolCall& call, std::set<std::string>& ids) {
  std::string id = call.id;
  if (id.size() > kMaxCallIdBytes || std::ranges::any_of(id, is_unsafe)) id.clear();
  // Nine letters and digits, the only form that Mistral's templates take.
  for (std::size_t n = ids.size(); id.empty() || !ids.insert(id).second; ++n)
    id = fmt::format("call{:05}", n);
  // A model may call a name that it was never offered.
  std::string name(unless_blank(call.name, "unnamed").substr(0, kMaxToolNameBytes));
  std::ranges::replace_if(name, is_unsafe, '_');
  return {id, name, call.arguments.text(), "No result was recorded, so the call's effect is unknown.", true};
}

}  // namespace

std::vector<Turn> turns_of(const ModelRequest& request, ProviderKind kind) {
  std::vector<Turn> turns;
  std::set<std::string> ids;
  std::size_t answered = 0;
  const auto prompt_model = [&] {
    if (turns.empty() || (turns.back().from_model && turns.back().exchanges.empty())) {
      turns.push_back({.text = "Continue."});
    }
  };
  for (const ChatMessage& message : request.messages) {
    if (message.role == Role::assistant) {
      prompt_model();
      Turn& turn = turns.emplace_back(
          Turn{true, unless_blank(message.text, message.tool_calls.empty() ? "(no reply)" : "")});
      for (const ToolCall& call : message.tool_calls) turn.exchanges.push_back(open_exchange(call, ids));
      if (!message.native.is_null()) turn.native_doc = JsonDoc(message.native);
      turn.native = turn.native_doc[name_of(kind)];
      answered = 0;
    } else if (message.role == Role::tool && !turns.empty() && answered < turns.back().exchanges.size()) {
      AnsweredCall& exchange = turns.back().exchanges[answered++];
      exchange.result = unless_blank(message.text, "(no output)");
      exchange.is_error = message.is_error;
    } else {
      turns.push_back({.text = unless_blank(message.text, "(empty)")});
    }
  }
  prompt_model();
  return turns;
}

Json tag_native(ProviderKind kind, const Json& native) {
  return native.is_null() ? native : json_object(name_of(kind), native);
}

Json portable_schema(const Json& schema) {
  static const std::set<std::string_view> kBranches{"oneOf", "anyOf", "allOf"};
  static const std::set<std::string_view> kLeftOut{"$schema", "type", "properties", "enum", "not"};
  const JsonDoc root(schema);
  std::vector<JsonView> sources{root};
  JsonWriter out;
  out.begin_object();
  write_members(out, "type", "object");
  for (const auto& [name, value] : root.members()) {
    if (kBranches.contains(name)) {
      std::ranges::copy(value.items(), std::back_inserter(sources));
    } else if (!kLeftOut.contains(name)) {
      write_members(out, name, value);
    }
  }
  out.key("properties");
  out.begin_object();
  std::set<std::string_view> written;
  for (const JsonView source : sources) {
    for (const auto& [name, value] : source["properties"].members()) {
      if (written.insert(name).second) write_members(out, name, value);
    }
  }
  out.end_object();
  out.end_object();
  return out.take();
}

std::string flagged_result(const AnsweredCall& exchange) {
  return fmt::format("{}{}", exchange.is_error ? "Error: " : "", exchange.result);
}

}  // namespace helix::clients
