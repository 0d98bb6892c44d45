#pragma once

#include "actors/tools/tool.hpp"
#include "clients/http/http.hpp"

namespace helix::actors {

/// The name of the MCP server that is Civic's gateway.
inline constexpr std::string_view kCivic = "civic";

/// The tools of MCP servers: those of the configuration, Civic, and those attached to the run's agent. A
/// server is contacted only for a run that may use it, and one that fails costs the run only its own tools.
std::unique_ptr<ToolSource> make_mcp_source(Services& services);

/// Civic's URL and token, from `[mcp.civic]` or else `CIVIC_URL` and `CIVIC_TOKEN`. Absent without either.
std::optional<clients::HttpRequest> civic_gateway(const Settings& settings);

}  // namespace helix::actors
