#pragma once

/// MCP's tool definitions and results, as plain values.

#include <optional>
#include <string>

#include "clients/http/http.hpp"

namespace helix::clients {

struct McpTool {
  std::string name;
  std::string description;
  Json schema = Json::empty_object();
  bool read_only = false;  ///< the server's own claim
};

/// Absent for a definition that cannot be called: it has no name, or asks for an impossible header.
std::optional<McpTool> read_mcp_tool(JsonView definition);

/// The headers in which the stateless revision repeats a call's name, and the arguments that the schema
/// marks.
Headers routing_headers(const McpTool& tool, const Json& arguments);

/// A result as text for a model. Images, sound and other bytes are named, not included.
std::string mcp_result_text(JsonView result);

}  // namespace helix::clients
