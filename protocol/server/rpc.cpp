/// JSON-RPC 2.0, with batches and notifications. An AEP error travels under HTTP 200, since the SDKs do not
/// read the body of a 5xx.

#include <mutex>

#include "protocol/base/text.hpp"
#include "protocol/server/routes.hpp"

namespace helix::server {
namespace {

constexpr std::size_t kMaxBatchCalls = 1000;
/// It bounds what one request has in the server's queues, and how far its answers can pass their limit.
constexpr std::size_t kBatchCallsAtOnce = 32;

Json response_to(const Json& id, const Result<Json>& outcome) {
  if (outcome.ok()) return json_object("jsonrpc", "2.0", "id", id, "result", outcome.value());
  const Error& error = outcome.error();
  return json_object("jsonrpc", "2.0", "id", id, "error",
                     json_object("code", aep_code(error.kind()), "message", error.what()));
}

void answer(Exchange& exchange, int status, Json body) {
  Headers headers{{"Agent-Protocol-Version", std::string(kProtocolVersion)}};
  if (status == 429) headers.emplace_back("Retry-After", "1");
  exchange.respond_json(status, std::move(body), std::move(headers));
}

bool is_id(JsonView id) { return id.is_null() || id.is_string() || id.is_number(); }

/// What is wrong with a request object, if anything.
std::optional<Error> envelope_fault(JsonView call) {
  const auto fault = [](const char* message) { return Error(ErrorKind::invalid_request, message); };
  if (!call.is_object()) return fault("a JSON-RPC request is an object");
  if (call["jsonrpc"].view() != "2.0") return fault("jsonrpc must be \"2.0\"");
  if (!call["method"].is_string()) return fault("method must be a string");
  if (!is_id(call["id"])) return fault("id must be a string, a number or null");
  const JsonView params = call["params"];
  if (!params.is_null() && !params.is_object() && !params.is_array())
    return fault("params must be an object");
  return std::nullopt;
}

bool is_notification(JsonView call) { return !call["id"].exists() && !envelope_fault(call); }

/// Makes one call, and may throw its error.
using ServeCall = std::function<void(JsonView call, const Done<Json>& reply)>;

/// Starts the calls of one body, a few at a time, and sends their responses when it has them all.
class CallsOfBody : public std::enable_shared_from_this<CallsOfBody> {
 public:
  CallsOfBody(ExchangePtr exchange, JsonDoc body, std::vector<JsonView> calls, int status, ServeCall serve)
      : exchange_(std::move(exchange)),
        body_(std::move(body)),
        calls_(std::move(calls)),
        status_(status),
        serve_(std::move(serve)),
        responses_(calls_.size()) {}

  /// For the server's thread.
  void start_some() {
    for (;;) {
      std::unique_lock lock(mutex_);
      if (started_ == calls_.size()) return;
      paused_ = started_ - answered_ == kBatchCallsAtOnce;
      if (paused_) return;
      const std::size_t index = started_++;
      lock.unlock();
      start(index);
    }
  }

 private:
  void start(std::size_t index) {
    const Done<Json> reply = [self = shared_from_this(), index](const Result<Json>& outcome) {
      self->give(index, outcome);
    };
    const auto sent = try_result([&] {
      if (const auto fault = envelope_fault(calls_[index])) throw Error(*fault);
      serve_(calls_[index], reply);
    });
    if (!sent.ok()) reply(sent.error());
  }

  void give(std::size_t index, const Result<Json>& outcome) {
    const JsonView call = calls_[index];
    if (!is_notification(call))
      responses_[index] = response_to(is_id(call["id"]) ? call["id"].json() : Json{}, outcome);
    std::unique_lock lock(mutex_);
    const bool is_last = ++answered_ == calls_.size();
    const bool resumes = std::exchange(paused_, false);
    lock.unlock();
    if (resumes) exchange_->post([self = shared_from_this()] { self->start_some(); });
    if (is_last) send();
  }

  void send() {
    std::vector<Json> responses = std::move(responses_);
    std::erase_if(responses, [](const Json& each) { return each.is_null(); });
    if (responses.empty()) return exchange_->respond(status_ == 200 ? 204 : status_, {}, "");
    answer(*exchange_, status_, body_.is_array() ? to_json(responses) : std::move(responses.front()));
  }

  const ExchangePtr exchange_;
  const JsonDoc body_;
  const std::vector<JsonView> calls_;
  const int status_;
  const ServeCall serve_;
  std::vector<Json> responses_;  ///< null for a notification

  std::mutex mutex_;
  std::size_t started_ = 0;
  std::size_t answered_ = 0;
  bool paused_ = false;
};

void dispatch(const Authenticator& authenticator, const Exchange& exchange, Caller caller, JsonView call,
              Done<Json> reply) {
  const std::string_view name = call["method"].view();
  // The SDKs send their old session with `initialize`, and could never recover if it were refused.
  if (name != "initialize") caller.session = authenticator.session(exchange, caller.principal);
  const Method* method = authenticator.backend().method(name);
  if (method == nullptr || !method->over_rpc)
    fail(ErrorKind::method_not_found, "there is no method \"{}\"", clip(name, 80));
  if (call["params"].is_array())
    fail(ErrorKind::invalid_params, "params must be an object: this server takes them by name");
  authenticator.call(*method, caller,
                     JsonDoc(call["params"].is_null() ? Json::empty_object() : call["params"].json()),
                     std::move(reply));
}

/// `admit` gives what makes each of so many calls, or throws why none is made.
void serve_calls(const ExchangePtr& exchange, const std::function<ServeCall(std::size_t calls)>& admit) {
  const auto refuse_all = [&](int status, const Error& error) {
    answer(*exchange, status, response_to({}, error));
  };
  if (exchange->body_size() > kMaxBodyBytes) return refuse_all(413, body_too_large(*exchange));
  const auto parsed = try_result([&] { return JsonDoc::parse(exchange->body()); });
  if (!parsed.ok()) return refuse_all(400, parsed.error());
  const JsonDoc& body = parsed.value();
  const bool batch = body.is_array();
  auto calls = batch ? body.items() : std::vector<JsonView>{body};
  if (calls.empty() || calls.size() > kMaxBatchCalls) {
    return refuse_all(400, make_error(ErrorKind::invalid_request, "a batch has 1 to {} calls, not {}",
                                      kMaxBatchCalls, calls.size()));
  }

  auto serve = try_result([&] { return admit(calls.size()); });
  int status = !batch && envelope_fault(body) ? 400 : 200;
  if (!serve.ok()) {
    if (serve.error().kind() == ErrorKind::ceiling_exceeded) status = 429;
    // A notification gets no response, so only the status can say that its token was refused.
    if (status == 200 && std::ranges::all_of(calls, is_notification)) return refuse(*exchange, serve.error());
    serve = ServeCall([error = serve.error()](JsonView, const Done<Json>& reply) { reply(error); });
  }
  std::make_shared<CallsOfBody>(exchange, body, std::move(calls), status, std::move(serve.value()))
      ->start_some();
}

}  // namespace

void serve_rpc(Authenticator& authenticator, const ExchangePtr& exchange) {
  serve_calls(exchange, [&](std::size_t calls) -> ServeCall {
    Caller caller{.principal = authenticator.identify(*exchange), .via = std::string(exchange->via())};
    authenticator.count(caller.principal, calls);
    caller.room = authenticator.enter(*exchange, caller.principal);
    return [&authenticator, exchange, caller = std::move(caller)](JsonView call, const Done<Json>& reply) {
      dispatch(authenticator, *exchange, caller, call, reply);
    };
  });
}

void refuse_unserved(const ExchangePtr& exchange, const Error& error) {
  if (exchange->path() != kRpcPath) return refuse(*exchange, error);
  serve_calls(exchange, [&](std::size_t /*calls*/) -> ServeCall { throw Error(error); });
}

}  // namespace helix::server
