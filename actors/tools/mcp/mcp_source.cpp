#include "actors/tools/mcp/mcp_source.hpp"

#include <algorithm>
#include <mutex>

#include "actors/tools/mcp/mcp_tool.hpp"
#include "clients/mcp/civic.hpp"
#include "protocol/base/text.hpp"
#include "storage/schema.hpp"

namespace helix::actors {
namespace {

constexpr std::size_t kMaxKeptClients = 1024;

/// What a server's command gets without asking: enough to find programs and the network, and no API key.
constexpr auto kBasicVariables =
    names("PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_*", "TZ", "TMPDIR", "XDG_*", "*_proxy",
          "*_PROXY", "SSL_CERT_*", "NODE_EXTRA_CA_CERTS");

clients::HttpRequest http_of(const config::McpServerConfig& server, const config::Settings& settings) {
  return {.url = server.url,
          .headers = clients::bearer(settings.credential(server.bearer_env)),
          .ca_file = server.ca_file};
}

workspace::Program program_of(const config::McpServerConfig& server, const config::Settings& settings) {
  workspace::Program program{server.command, {}, settings.config()->folder};
  for (const auto& variable : settings.environment()) {
    const auto matches = [&](std::string_view pattern) { return glob_match(pattern, variable.first); };
    if (std::ranges::any_of(kBasicVariables, matches) || std::ranges::any_of(server.env, matches))
      program.env.insert(variable);
  }
  return program;
}

/// Gathers what several servers list. Each is taken on the loop's thread.
struct ServerListings {
  ToolSource::Listing listing;
  std::size_t awaited = 0;
  Done<ToolSource::Listing> done;

  void take(clients::HttpLoop& loop, const McpServer& server, const Result<>& listed) {
    if (!listed.ok()) note_unavailable(server.name, listed.error());
    // A server that is only restarting keeps its tools, since a call connects afresh.
    for (const auto& each : server.client->last_listed()) {
      if (auto tool = make_mcp_tool(loop, server, each))
        (server.attached ? listing.granted : listing.tools).push_back(std::move(tool));
    }
    if (--awaited == 0) done(std::move(listing));
  }

  void note_unavailable(const std::string& server, const Error& error) {
    listing.unavailable[fmt::format("mcp.{}.*", server)] =
        fmt::format("the MCP server {}: {}", server, error.what());
  }
};

class McpSource final : public ToolSource {
 public:
  McpSource(const config::Settings& settings, const storage::Reader& rows, const storage::DataFolder& keys,
            clients::HttpLoop& loop, Workers& workers)
      : settings_(settings), rows_(rows), keys_(keys), loop_(loop), workers_(workers) {}

  bool serves(const RunStarted& run) const override {
    return !run.definition->external_mcp_servers.empty() ||
           std::ranges::any_of(run.definition->toolset, [](std::string_view pattern) {
             return pattern.starts_with("mcp") || pattern.starts_with('*');
           });
  }

  Cancel list(const RunStarted& run, Done<Listing> done) override {
    const auto gathering = std::make_shared<ServerListings>();
    const ServerConfigs configs = configured_servers(settings_);
    std::map<std::string, McpServer> servers;
    const auto add = [&](const std::string& name, const std::function<McpServer()>& make) {
      const auto server = try_result(make);
      server.ok() ? void(servers.emplace(name, server.value()))
                  : gathering->note_unavailable(name, server.error());
    };
    const auto agent = storage::get<Agent>(rows_, run.agent_id);
    const TopKey maker = agent ? agent->created_by_key : TopKey("");
    for (const auto& entry : configs) {
      if (is_wanted(*run.definition, entry.first))
        add(entry.first, [&] { return configured(entry.first, entry.second, maker); });
    }
    for (const AttachedServer& server : run.definition->external_mcp_servers) {
      if (server.enabled)
        add(server_slug(server.name), [&] { return attached(run.agent_id, server, configs, maker); });
    }
    if (servers.empty()) {
      done(std::move(gathering->listing));
      return {};
    }
    gathering->awaited = servers.size();
    gathering->done = std::move(done);
    for (const auto& entry : servers) {
      entry.second.client->refresh_tools(
          [this, gathering, server = entry.second](auto listed) { gathering->take(loop_, server, listed); });
    }
    return {};
  }

 private:
  struct Kept {
    std::string description;
    std::shared_ptr<clients::McpClient> client;
  };

  McpServer configured(const std::string& name, const config::McpServerConfig& server, const TopKey& maker) {
    if (!is_open_to(server.keys, maker)) {
      fail(ErrorKind::authz_denied, "the key \"{}\" made this agent, and `keys` in [mcp.{}] does not name it",
           *maker, name);
    }
    const clients::McpEndpoint endpoint = endpoint_of(name, server, settings_, workers_);
    return {name, client_for("config " + name, to_json(server), endpoint), server.trusted,
            std::chrono::seconds(server.timeout_seconds),
            name == kCivic ? std::optional(endpoint.http) : std::nullopt};
  }

  McpServer attached(const std::string& agent_id, const AttachedServer& server, const ServerConfigs& configs,
                     const TopKey& maker) {
    const std::string name = server_slug(server.name);
    const ServerAuth auth = auth_of(agent_id, server.name);
    const std::string url = auth.url.value_or(server.url);
    // It would gain the rules that were written for the other.
    if (configs.contains(name) ? configs.at(name).url != url : name == kCivic) {
      fail(ErrorKind::invalid_params, "its name is taken; attach it under another");
    }
    const auto listed =
        std::ranges::find_if(configs, [&](const auto& entry) { return entry.second.url == url; });
    const bool is_listed = listed != configs.end();
    const clients::HttpRequest http{.url = url,
                                    .headers = headers_of(auth),
                                    .public_only = !is_listed || !is_open_to(listed->second.keys, maker),
                                    .exempt_urls = settings_.config()->web.allow_private};
    const Json description = json_object("url", http.url, "headers", http.headers, "public", http.public_only,
                                         "exempt", http.exempt_urls);
    return {name,
            client_for(agent_id + " " + name, description, {http}),
            false,
            std::chrono::seconds(config::McpServerConfig().timeout_seconds),
            std::nullopt,
            true,
            is_listed ? listed->first : ""};
  }

  ServerAuth auth_of(const std::string& agent_id, const std::string& server) const {
    const auto stored = storage::get<AgentCredentials>(rows_, agent_id);
    if (!stored) return {};
    const JsonDoc all = JsonDoc::parse(keys_.unseal(stored->sealed));
    return from_json<std::optional<ServerAuth>>(all[server]).value_or(ServerAuth{});
  }

  static clients::Headers headers_of(const ServerAuth& auth) {
    clients::Headers headers = clients::bearer(auth.bearer.value_or(""));
    for (const auto& [header, value] : auth.headers) {
      if (!auth.bearer || to_lower(header) != "authorization") headers.emplace(header, value);
    }
    return headers;
  }

  /// Runs share a client, and so a process or a session, for as long as its description stays the same.
  std::shared_ptr<clients::McpClient> client_for(const std::string& key, const Json& description,
                                                 const clients::McpEndpoint& endpoint) {
    const std::lock_guard lock(mutex_);
    if (kept_.size() >= kMaxKeptClients)
      std::erase_if(kept_, [](const auto& entry) { return !entry.first.starts_with("config "); });
    Kept& kept = kept_[key];
    if (kept.description != description.text())
      kept = {description.text(), std::make_shared<clients::McpClient>(loop_, endpoint)};
    return kept.client;
  }

  const config::Settings& settings_;
  const storage::Reader& rows_;
  const storage::DataFolder& keys_;
  clients::HttpLoop& loop_;
  Workers& workers_;
  std::mutex mutex_;
  std::map<std::string, Kept> kept_;
};

}  // namespace

bool is_wanted(const Definition& agent, std::string_view server) {
  return std::ranges::any_of(agent.toolset, [&](std::string_view pattern) {
    return glob_match(pattern.substr(0, pattern.find('.', pattern.find('.') + 1)),
                      fmt::format("mcp.{}", server));
  });
}

ServerConfigs configured_servers(const config::Settings& settings) {
  ServerConfigs servers = settings.config()->mcp;
  if (const std::string url = workspace::env_value(settings.environment(), "CIVIC_URL"); !url.empty()) {
    servers.emplace(kCivic, config::McpServerConfig{.url = url, .bearer_env = "CIVIC_TOKEN"});
  }
  return servers;
}

clients::McpEndpoint endpoint_of(const std::string& name, const config::McpServerConfig& server,
                                 const config::Settings& settings, Workers& workers) {
  if (!server.bearer_env.empty() && settings.credential(server.bearer_env).empty()) {
    fail(ErrorKind::lifecycle_conflict, "{} is not set", server.bearer_env);
  }
  clients::McpEndpoint endpoint{http_of(server, settings)};
  if (!server.command.empty())
    endpoint.start_server =
        std::bind_front(start_server_process, std::ref(workers), program_of(server, settings));
  if (name == kCivic) endpoint.capabilities = clients::civic_capabilities();
  return endpoint;
}

std::unique_ptr<ToolSource> make_mcp_source(const config::Settings& settings, const storage::Reader& rows,
                                            const storage::DataFolder& keys, clients::HttpLoop& loop,
                                            Workers& workers) {
  return std::make_unique<McpSource>(settings, rows, keys, loop, workers);
}

std::optional<clients::HttpRequest> civic_gateway(const config::Settings& settings) {
  const ServerConfigs servers = configured_servers(settings);
  const auto civic = servers.find(std::string(kCivic));
  return civic == servers.end() ? std::nullopt : std::optional(http_of(civic->second, settings));
}

}  // namespace helix::actors
