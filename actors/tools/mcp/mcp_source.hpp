#pragma once

#include "actors/tools/tool.hpp"
#include "clients/mcp/endpoint.hpp"
#include "config/tool_settings.hpp"
#include "protocol/agent.hpp"

namespace helix::actors {

/// The name of the MCP server that is Civic's gateway.
inline constexpr std::string_view kCivic = "civic";

using ServerConfigs = std::map<std::string, config::McpServerConfig>;

/// The `[mcp]` tables, and Civic if the environment names it.
ServerConfigs configured_servers(const Settings& settings);

/// Whether some pattern of the toolset could match a tool of this server.
bool is_wanted(const Definition& agent, std::string_view server);

/// How to reach a configured server. Throws if its token is not set.
clients::McpEndpoint endpoint_of(const std::string& name, const config::McpServerConfig& server,
                                 const Settings& settings);

/// The tools of MCP servers: those of the configuration, Civic, and those attached to the run's agent. A
/// server is contacted only for a run that may use it, and one that fails costs the run only its own tools.
std::unique_ptr<ToolSource> make_mcp_source(Services& services);

/// Civic's URL and token, from `[mcp.civic]` or else `CIVIC_URL` and `CIVIC_TOKEN`. Absent without either.
std::optional<clients::HttpRequest> civic_gateway(const Settings& settings);

}  // namespace helix::actors
