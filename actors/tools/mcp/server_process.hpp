#pragma once

#include "clients/mcp/endpoint.hpp"
#include "protocol/base/workers.hpp"
#include "workspace/process/process.hpp"

namespace helix::actors {

/// Starts a stdio MCP server on a thread of its own. When it ends, the reason holds the last of what it wrote
/// to standard error. Dropping the channel closes the server's input, and kills it if it lingers.
std::unique_ptr<clients::LineChannel> start_server_process(Workers& workers, workspace::Program program,
                                                           clients::LineChannel::Callbacks callbacks);

}  // namespace helix::actors
