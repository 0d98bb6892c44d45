#pragma once

#include <functional>
#include <memory>
#include <string>

#include "clients/http/http.hpp"

namespace helix::clients {

/// Lines to and from a server's standard input and output. Destroying it ends the server, and the callbacks.
class LineChannel {
 public:
  struct Callbacks {
    std::function<void(std::string line)> on_line;
    /// Called once, last. Of the lines given to `write`, only the first `lines_written` can have arrived.
    std::function<void(std::string why, std::size_t lines_written)> on_close;
  };

  virtual ~LineChannel() = default;
  /// Queues a line, given without its newline. It does not block.
  virtual void write(std::string line) = 0;
};

/// How to reach an MCP server.
struct McpEndpoint {
  /// Streamable HTTP: the URL, credentials and address guard that every request starts from.
  HttpRequest http;
  /// If set, stdio instead. It neither blocks nor throws; the callbacks may come from any thread.
  std::function<std::unique_ptr<LineChannel>(LineChannel::Callbacks)> start_server;
  Json capabilities = Json::empty_object();
};

}  // namespace helix::clients
