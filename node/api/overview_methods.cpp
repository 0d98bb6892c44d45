/// What a client needs to know to lay out its screens: who it is, and what the node has.

#include "actors/tools/toolbox.hpp"
#include "actors/tree/memory.hpp"
#include "config/settings.hpp"
#include "node/api/handlers.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors::api {
namespace {

/// A server's host, or its program. The rest of a URL or a command line may hold a credential.
std::string whereabouts(const config::McpServerConfig& server) {
  if (!server.command.empty()) return server.command.front();
  std::string_view host = server.url;
  host.remove_prefix(host.find("://") + 3);
  host = host.substr(0, host.find_first_of("/?#"));
  return std::string(host.substr(host.rfind('@') + 1));
}

}  // namespace

bool has_words(std::string_view text, std::string_view query) {
  const std::string lower = to_lower(text);
  return std::ranges::all_of(split(query, ' '), [&](std::string_view word) {
    return lower.find(to_lower(word)) != std::string::npos;
  });
}

void describe_caller(const Call& call) {
  std::vector<std::string> scopes(kScopes.begin(), kScopes.end());
  std::erase_if(scopes, [&](const auto& scope) { return !call.caller.has(scope); });
  call.reply(json_object("name", call.caller.name, "owner", call.caller.is_owner(), "scopes", scopes));
}

void list_tools(const Call& call) {
  std::vector<Json> tools;
  for (const auto& [tool, offer] : call.services.toolbox->built_ins()) {
    const ToolInfo& info = tool->info();
    tools.push_back(json_object("name", info.name, "description", info.description, "effect", info.effect,
                                "always", offer != Toolbox::Offer::when_listed, "missing", tool->missing()));
  }
  call.reply(json_object("tools", tools));
}

void list_mcp_servers(const Call& call) {
  const auto config = call.services.settings->config();
  std::vector<Json> servers;
  for (const auto& [name, server] : config->mcp) {
    servers.push_back(json_object("name", name, "transport", server.command.empty() ? "http" : "stdio", "at",
                                  whereabouts(server), "trusted", server.trusted));
  }
  call.reply(json_object("servers", servers));
}

void list_policy(const Call& call) {
  call.require_owner();
  call.reply(json_object("rules", call.services.settings->config()->policy));
}

void memory_list(const Call& call) {
  const std::string root = call.named<Agent>("agent_id").root_agent_id;
  const auto request = from_json<storage::PageRequest>(call.params);
  const std::string words = call.optional_text("query").value_or("");
  // The index orders a tree's records by namespace first, so a cursor is found by passing it.
  bool past_cursor = request.cursor.empty();
  const auto page = storage::read_page<MemoryRecord>(
      call.rows, memory_query(call.rows, root, std::nullopt), {.limit = request.limit},
      [&, time = now()](const MemoryRecord& record) {
        return std::exchange(past_cursor, past_cursor || record.id == request.cursor) &&
               !record.is_expired(time) &&
               has_words(fmt::format("{} {} {}", record.space, record.key, record.value.text()), words);
      });
  call.reply(page.json("records"));
}

}  // namespace helix::actors::api
