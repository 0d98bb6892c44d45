#pragma once

#include <vector>

#include "clients/mcp/session.hpp"
#include "clients/mcp/tools.hpp"

namespace helix::clients {

struct McpCall {
  McpTool tool;
  Json arguments = Json::empty_object();
  Json meta = Json::empty_object();
  Millis timeout = std::chrono::hours(1);
};

/// An MCP server's tools, in any revision and over either transport. It connects when first used and again
/// whenever the server has gone, and resends a call only if the server certainly did not act on it.
///
/// Hold it in a `shared_ptr`, and drop that before the loop. Any thread may call it; callbacks run on the
/// loop's.
class McpClient : public std::enable_shared_from_this<McpClient> {
 public:
  McpClient(HttpLoop& loop, McpEndpoint endpoint) : loop_(loop), endpoint_(std::move(endpoint)) {}

  /// Asks the server afresh, for every page.
  void refresh_tools(Done<> done);
  /// What the last refresh that succeeded found. Only for the loop's thread.
  const std::vector<McpTool>& last_listed() const { return tools_; }
  /// The outcome is never `stale`.
  Cancel call(const McpCall& call, std::function<void(RpcOutcome)> done);

 private:
  struct Job;

  void list_page(Json params, std::vector<McpTool> tools, int pages_left, Done<> done);
  Cancel submit(McpAsk ask, std::function<void(RpcOutcome)> done);
  void dispatch(const std::shared_ptr<Job>& job);
  void connect();
  void take(const std::shared_ptr<Job>& job, const McpSession* asked, RpcOutcome outcome);

  HttpLoop& loop_;
  McpEndpoint endpoint_;
  std::vector<McpTool> tools_;
  std::shared_ptr<McpSession> session_;
  std::vector<std::shared_ptr<Job>> awaiting_session_;
};

}  // namespace helix::clients
