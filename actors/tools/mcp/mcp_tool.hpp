#pragma once

#include "actors/tools/tool.hpp"
#include "clients/mcp/client.hpp"

namespace helix::actors {

struct McpServer {
  std::string name;
  std::shared_ptr<clients::McpClient> client;
  bool trusted = false;
  Millis timeout{};
  std::optional<clients::HttpRequest> civic;  ///< the gateway's URL and token, if it is Civic
  bool attached = false;
  std::string configured_name;  ///< of the configured server at the same URL as an attached one
};

/// The server's tool as `mcp.<server>.<tool>`; empty for one that agents must not see.
std::shared_ptr<const Tool> make_mcp_tool(clients::HttpLoop& loop, const McpServer& server,
                                          clients::McpTool tool);

}  // namespace helix::actors
