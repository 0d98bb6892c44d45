/// What a client needs to know to lay out its screens: who it is, what the node has, and what a short id
/// means.

#include "actors/tools/toolbox.hpp"
#include "config/settings.hpp"
#include "node/api/methods.hpp"
#include "protocol/base/text.hpp"
#include "storage/schema.hpp"
#include "storage/short_ids.hpp"

namespace helix::node {
namespace {

/// A server's host, or its program. The rest of a URL or a command line may hold a credential.
std::string whereabouts(const config::McpServerConfig& server) {
  if (!server.command.empty()) return server.command.front();
  std::string_view host = server.url;
  host.remove_prefix(host.find("://") + 3);
  host = host.substr(0, host.find_first_of("/?#"));
  return std::string(host.substr(host.rfind('@') + 1));
}

void describe_caller(const Call& call) {
  std::vector<std::string> scopes(kScopes.begin(), kScopes.end());
  std::erase_if(scopes, [&](const auto& scope) { return !call.caller.has(scope); });
  call.reply(json_object("name", call.caller.name, "owner", call.caller.is_owner(), "scopes", scopes));
}

void list_tools(const Call& call, const Toolbox& toolbox) {
  std::vector<Json> tools;
  for (const auto& [tool, offer] : toolbox.built_ins()) {
    const ToolInfo& info = tool->info();
    tools.push_back(json_object("name", info.name, "description", info.description, "effect", info.effect,
                                "always", offer != Toolbox::Offer::when_listed, "missing", tool->missing()));
  }
  call.reply(json_object("tools", tools));
}

void list_mcp_servers(const Call& call, const config::Settings& settings) {
  const auto config = settings.config();
  std::vector<Json> servers;
  for (const auto& [name, server] : config->mcp) {
    servers.push_back(json_object("name", name, "transport", server.command.empty() ? "http" : "stdio", "at",
                                  whereabouts(server), "trusted", server.trusted));
  }
  call.reply(json_object("servers", servers));
}

void list_policy(const Call& call, const config::Settings& settings) {
  call.require_owner();
  call.reply(json_object("rules", settings.config()->policy));
}

constexpr std::size_t kMaxCandidates = 10;

std::string label_of(const Run& run) { return fmt::format("{}: {}", name_of(run.state), run.goal); }
std::string label_of(const Hold& hold) { return fmt::format("{}: {}", name_of(hold.state), hold.tool_name); }
std::string label_of(const Artifact& artifact) { return artifact.name; }

template <class T>
Json candidates(const Call& call, std::string_view prefix) {
  auto ids =
      storage::ids_like(call.rows, storage::Table<T>::kName, prefix, call.text("id"), kMaxCandidates + 1);
  const bool more = ids.size() > kMaxCandidates;
  if (more) ids.pop_back();
  std::vector<Json> items;
  items.reserve(ids.size());
  for (const std::string& id : ids)
    items.push_back(
        json_object("id", id, "label", one_line(label_of(storage::require<T>(call.rows, id)), 60)));
  return json_object("items", items, "more", more);
}

void resolve_id(const Call& call) {
  const std::string kind = call.text("kind");
  if (kind == "run") return call.reply(candidates<Run>(call, "run"));
  if (kind == "hold") return call.reply(candidates<Hold>(call, "hld"));
  if (kind == "artifact") return call.reply(candidates<Artifact>(call, "art"));
  fail(ErrorKind::invalid_params, "kind must be run, hold or artifact");
}

}  // namespace

MethodRows overview_methods(const config::Settings& settings, const Toolbox& toolbox) {
  return {
      {{"key.whoami"}, describe_caller, ""},
      {{"tool.list", "agent.read"}, given(list_tools, toolbox), ""},
      {{"mcp.list", "provider.read"}, given(list_mcp_servers, settings), ""},
      {{"policy.list"}, given(list_policy, settings), ""},
      {{"id.resolve", "run.read"}, resolve_id, "kind id"},
  };
}

}  // namespace helix::node
