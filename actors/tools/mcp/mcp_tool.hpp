#pragma once

#include "actors/tools/tool.hpp"
#include "clients/mcp/civic.hpp"
#include "clients/mcp/client.hpp"
#include "clients/mcp/endpoint.hpp"
#include "protocol/base/workers.hpp"
#include "workspace/process/process.hpp"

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

// Calls that Civic has suspended until a person authorizes them.

/// A suspended call's `resume`.
struct Authorization {
  clients::CivicChallenge challenge;
  std::string arguments_digest;

  HELIX_FIELDS(RENAMED("civic_challenge", challenge), arguments_digest)
  /// Absent if the call was not suspended by Civic.
  static std::optional<Authorization> of(const Json& resume) {
    const JsonDoc given(resume);
    return given["civic_challenge"].exists() ? std::optional(from_json<Authorization>(given)) : std::nullopt;
  }
};

/// Starts a stdio MCP server on a thread of its own. When it ends, the reason holds the last of what it wrote
/// to standard error. Dropping the channel closes the server's input, and kills it if it lingers.
std::unique_ptr<clients::LineChannel> start_server_process(Workers& workers, workspace::Program program,
                                                           clients::LineChannel::Callbacks callbacks);

}  // namespace helix::actors
