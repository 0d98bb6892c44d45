#pragma once

#include "actors/tools/tool.hpp"
#include "clients/http/loop.hpp"
#include "clients/mcp/endpoint.hpp"
#include "config/settings.hpp"
#include "config/tool_settings.hpp"
#include "protocol/agent.hpp"
#include "protocol/base/workers.hpp"
#include "storage/data_folder.hpp"
#include "storage/reader.hpp"

namespace helix::actors {

/// The name of the MCP server that is Civic's gateway.
inline constexpr std::string_view kCivic = "civic";

using ServerConfigs = std::map<std::string, config::McpServerConfig>;

/// The `[mcp]` tables, and Civic if the environment names it.
ServerConfigs configured_servers(const config::Settings& settings);

/// Whether some pattern of the toolset could match a tool of this server.
bool is_wanted(const Definition& agent, std::string_view server);

/// How to reach a configured server. Throws if its token is not set. A command takes a worker while it runs.
clients::McpEndpoint endpoint_of(const std::string& name, const config::McpServerConfig& server,
                                 const config::Settings& settings, Workers& workers);

/// The tools of MCP servers: those of the configuration, Civic, and those attached to the run's agent. A
/// server is contacted only for a run that may use it, and one that fails costs the run only its own tools.
std::unique_ptr<ToolSource> make_mcp_source(const config::Settings& settings, const storage::Reader& rows,
                                            const storage::DataFolder& keys, clients::HttpLoop& loop,
                                            Workers& workers);

/// Civic's URL and token, from `[mcp.civic]` or else `CIVIC_URL` and `CIVIC_TOKEN`. Absent without either.
std::optional<clients::HttpRequest> civic_gateway(const config::Settings& settings);

}  // namespace helix::actors
