#include "clients/mcp/transport.hpp"
#include "protocol/base/text.hpp"

namespace helix::clients {
namespace {

constexpr std::chrono::seconds kNotifyTimeout(10);
constexpr std::chrono::seconds kResumeDelay(1);
constexpr int kUnsupportedMcpVersion = -32022;

/// A request on its way, over one stream or several.
struct OpenRequest {
  RpcRequest request;
  std::function<void(RpcOutcome)> done;  ///< empty once called or cancelled
  std::string last_event_id;
  Cancel step;

  void finish(RpcOutcome outcome) {
    if (done) std::exchange(done, {})(std::move(outcome));
  }
  bool is_answered_by(JsonView message) const {
    return is_answer(message) && message["id"].integer(-1) == request.id;
  }
};

/// What became of a POST that did not bring its answer in a stream.
RpcOutcome judge_post(const OpenRequest& open, const HttpResponse& response) {
  using enum RpcOutcome::Status;
  const JsonDoc body = response.json();
  const std::string words = to_lower(body["error"]["message"].view());
  const bool is_forgotten =
      !open.is_answered_by(body) || body["error"]["code"].integer() == kUnsupportedMcpVersion ||
      words.find("session") != std::string::npos || words.find("not initialized") != std::string::npos;
  if ((response.status == 400 || response.status == 404) && is_forgotten)
    return {stale, response.problem(), body};
  if (response.status == 401) return {not_sent, "its token is missing, wrong or expired (HTTP 401)"};
  if (open.is_answered_by(body)) return {.answer = body};
  if (response.had_no_effect()) return {not_sent, response.problem()};
  return {unknown, response.ok() ? "it ended its reply without an answer" : response.problem()};
}

class HttpTransport final : public RpcTransport, public std::enable_shared_from_this<HttpTransport> {
 public:
  HttpTransport(HttpLoop& loop, HttpRequest base) : loop_(loop), base_(std::move(base)) {
    base_.headers["Accept"] = "application/json, text/event-stream";
  }

  ~HttpTransport() override {
    if (base_.headers.contains(kSessionHeader))
      loop_.send(http_request("DELETE", {}, kNotifyTimeout), [](HttpResponse) {});
  }

  Cancel request(RpcRequest request, std::function<void(RpcOutcome)> done) override {
    const auto open = std::make_shared<OpenRequest>(OpenRequest{std::move(request), std::move(done)});
    HttpRequest http = post_of(open->request.message, open->request.headers, open->request.timeout);
    http.fresh_connection = open->request.is_call;
    listen(open, std::move(http));
    return [open] {
      open->done = {};
      open->step();
    };
  }

  void notify(const Json& message, const Headers& headers, std::function<void()> then) override {
    loop_.send(post_of(message, headers, kNotifyTimeout), [then = std::move(then)](HttpResponse) { then(); });
  }

  bool has_stream_per_request() const override { return true; }

 private:
  static constexpr const char* kSessionHeader = "Mcp-Session-Id";

  HttpRequest http_request(std::string method, Headers headers, Millis timeout) const {
    HttpRequest http = base_;
    http.method = std::move(method);
    http.headers.merge(headers);
    // Later than the caller's own timer, which also tells the server.
    http.idle_timeout = timeout + kNotifyTimeout;
    http.timeout = http.idle_timeout;
    return http;
  }

  HttpRequest post_of(const Json& message, const Headers& headers, Millis timeout) const {
    HttpRequest http = http_request("POST", headers, timeout);
    http.headers["Content-Type"] = "application/json";
    http.body = message.text();
    return http;
  }

  void listen(const std::shared_ptr<OpenRequest>& open, HttpRequest http) {
    const bool is_resumed = http.method == "GET";
    const auto self = shared_from_this();
    const auto answer = std::make_shared<JsonDoc>();
    open->step = loop_.send(
        std::move(http),
        [self, open, answer, is_resumed](HttpResponse response) {
          if (const auto session = response.header("mcp-session-id"); response.ok() && !session.empty()) {
            self->base_.headers.emplace(kSessionHeader, session);
          }
          if (answer->exists()) return open->finish({.answer = *answer});
          if (response.status == 200 && !open->last_event_id.empty()) return self->resume(open);
          open->finish(is_resumed ? RpcOutcome{RpcOutcome::Status::unknown, response.problem()}
                                  : judge_post(*open, response));
        },
        [self, open, answer](const SseEvent& event) {
          open->last_event_id = event.id;
          if (trim(event.data).empty()) return true;
          const JsonDoc message = JsonDoc::parse(valid_utf8(event.data));
          if (const Json reply = answer_to_server(message); !reply.is_null())
            self->reply_to_server(reply, open->request.headers);
          if (open->is_answered_by(message)) *answer = message;
          return !answer->exists();
        });
  }

  /// Throws, which ends the stream, if the server asks faster than it takes the replies.
  void reply_to_server(const Json& reply, const Headers& headers) {
    constexpr int kMaxRepliesInFlight = 64;
    if (replies_in_flight_ == kMaxRepliesInFlight)
      fail(ErrorKind::internal, "it sent more than {} requests of its own at once", kMaxRepliesInFlight);
    ++replies_in_flight_;
    notify(reply, headers, [self = shared_from_this()] { --self->replies_in_flight_; });
  }

  /// A server that numbers its events may hang up, and carry on where it was when asked.
  void resume(const std::shared_ptr<OpenRequest>& open) {
    if (!open->done) return;
    open->step = loop_.after(kResumeDelay, [self = shared_from_this(), open] {
      if (!open->done) return;
      Headers headers = open->request.headers;
      headers["Last-Event-ID"] = open->last_event_id;
      self->listen(open, self->http_request("GET", std::move(headers), open->request.timeout));
    });
  }

  HttpLoop& loop_;
  HttpRequest base_;
  int replies_in_flight_ = 0;
};

}  // namespace

std::shared_ptr<RpcTransport> make_http_transport(HttpLoop& loop, HttpRequest base) {
  return std::make_shared<HttpTransport>(loop, std::move(base));
}

}  // namespace helix::clients
