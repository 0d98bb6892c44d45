#pragma once

/// Carries MCP's JSON-RPC. All of it belongs to the loop's thread, and calls back there, never at once.

#include "clients/http/loop.hpp"
#include "clients/mcp/endpoint.hpp"

namespace helix::clients {

/// The stateless revision. Earlier ones open with `initialize`.
inline constexpr std::string_view kStatelessMcp = "2026-07-28";

struct RpcOutcome {
  enum class Status {
    answered,
    not_sent,  ///< the server certainly did not act
    stale,     ///< nor did it here, and a new connection may do better
    unknown,
  };
  Status status = Status::answered;
  std::string problem;  ///< when not answered
  JsonDoc answer;       ///< holds `result` or `error`

  bool has_result() const { return answer["result"].exists(); }
  /// The problem or the server's error, on one line.
  std::string complaint() const;
};

struct RpcRequest {
  std::int64_t id = 0;
  Json message;
  Headers headers;
  Millis timeout{};
  bool is_call = false;  ///< of a tool, so it must not arrive twice
};

/// One process, or one HTTP session.
class RpcTransport {
 public:
  virtual ~RpcTransport() = default;

  /// Cancelling only stops listening, and `done` is then not called. The caller keeps the time.
  virtual Cancel request(RpcRequest request, std::function<void(RpcOutcome)> done) = 0;
  /// Sends a message that has no answer. What `then` sends cannot overtake it.
  virtual void notify(const Json& message, const Headers& headers, std::function<void()> then) = 0;
  /// Whether hanging up on a request is seen by the server.
  virtual bool has_stream_per_request() const = 0;
};

std::shared_ptr<RpcTransport> make_http_transport(HttpLoop& loop, HttpRequest base);
std::shared_ptr<RpcTransport> make_stdio_transport(HttpLoop& loop, const McpEndpoint& endpoint);

/// Our answer if the message is a request from the server, which would wait for one. Otherwise null.
Json answer_to_server(JsonView message);

/// Whether the message answers a request, and not one of the server's own.
inline bool is_answer(JsonView message) { return message["result"].exists() || message["error"].exists(); }

}  // namespace helix::clients
