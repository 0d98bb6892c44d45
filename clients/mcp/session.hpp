#pragma once

#include "clients/mcp/transport.hpp"

namespace helix::clients {

/// A request, before a revision's envelope is put round it.
struct McpAsk {
  std::string method;
  Json params = Json::empty_object();
  Json meta = Json::empty_object();
  Headers routing;  ///< sent in the stateless revision only
  Millis timeout = std::chrono::seconds(60);
};

/// One connection to a server, and the revision agreed on it. It belongs to the loop's thread.
class McpSession : public std::enable_shared_from_this<McpSession> {
 public:
  McpSession(HttpLoop& loop, McpEndpoint endpoint) : loop_(loop), endpoint_(std::move(endpoint)) {}

  /// Connects, and finds out which revision the server speaks. Call it once, before `ask`.
  void open(Done<> done);
  /// Cancelling tells the server, and `done` is then not called.
  Cancel ask(const McpAsk& ask, std::function<void(RpcOutcome)> done);

 private:
  void connect();
  void discover(Millis timeout, std::function<void(RpcOutcome)> otherwise, const Done<>& done);
  void initialize(const Done<>& done);
  void notify(std::string_view method, const Json& params, std::function<void()> then);
  Headers version_header() const;
  bool is_stateless() const { return version_ == kStatelessMcp; }

  HttpLoop& loop_;
  McpEndpoint endpoint_;
  std::shared_ptr<RpcTransport> transport_;
  std::string version_;
  std::int64_t last_id_ = 0;
  bool restarted_ = false;
};

}  // namespace helix::clients
