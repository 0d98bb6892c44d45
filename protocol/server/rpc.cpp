/// JSON-RPC 2.0, with batches and notifications. An AEP error travels under HTTP 200, since the SDKs do not
/// read the body of a 5xx.

#include <atomic>

#include "protocol/base/text.hpp"
#include "protocol/server/routes.hpp"

namespace helix::server {
namespace {

constexpr std::size_t kMaxBatchCalls = 1000;

Json response_to(const Json& id, const Result<Json>& outcome) {
  if (outcome.ok()) return json_object("jsonrpc", "2.0", "id", id, "result", outcome.value());
  const Error& error = outcome.error();
  return json_object("jsonrpc", "2.0", "id", id, "error",
                     json_object("code", static_cast<int>(error.code()), "message", error.what()));
}

void answer(Exchange& exchange, int status, const Json& body) {
  Headers headers{{"Agent-Protocol-Version", std::string(kProtocolVersion)}};
  if (status == 429) headers.emplace_back("Retry-After", "1");
  exchange.respond_json(status, body, std::move(headers));
}

bool is_id(JsonView id) { return id.is_null() || id.is_string() || id.is_number(); }

/// What is wrong with a request object, if anything.
std::optional<Error> envelope_fault(JsonView call) {
  const auto fault = [](const char* message) { return Error(Code::invalid_request, message); };
  if (!call.is_object()) return fault("a JSON-RPC request is an object");
  if (call["jsonrpc"].view() != "2.0") return fault("jsonrpc must be \"2.0\"");
  if (!call["method"].is_string()) return fault("method must be a string");
  if (!is_id(call["id"])) return fault("id must be a string, a number or null");
  const JsonView params = call["params"];
  if (!params.is_null() && !params.is_object() && !params.is_array())
    return fault("params must be an object");
  return std::nullopt;
}

/// Gathers the responses to one body, and sends them when it has them all.
class Responses {
 public:
  Responses(ExchangePtr exchange, bool batch, std::size_t calls, int status)
      : exchange_(std::move(exchange)), batch_(batch), status_(status), responses_(calls), awaited_(calls) {}

  /// `response` is null for a notification.
  void give(std::size_t index, Json response) {
    responses_[index] = std::move(response);
    if (--awaited_ > 0) return;
    std::erase_if(responses_, [](const Json& each) { return each.is_null(); });
    if (responses_.empty()) return exchange_->respond(status_ == 200 ? 204 : status_, {}, "");
    answer(*exchange_, status_, batch_ ? to_json(responses_) : responses_.front());
  }

 private:
  const ExchangePtr exchange_;
  const bool batch_;
  const int status_;
  std::vector<Json> responses_;
  std::atomic<std::size_t> awaited_;
};

void dispatch(Door& door, const Exchange& exchange, const Principal& principal, JsonView call,
              Done<Json> reply) {
  const std::string_view name = call["method"].view();
  // The SDKs send their old session with `initialize`, and could never recover if it were refused.
  const Caller caller{principal, name == "initialize" ? std::nullopt : door.session(exchange, principal),
                      std::string(exchange.via())};
  const Method* method = door.backend().method(name);
  if (method == nullptr || !method->over_rpc)
    fail(Code::method_not_found, "there is no method \"{}\"", clip(name, 80));
  if (call["params"].is_array())
    fail(Code::invalid_params, "params must be an object: this server takes them by name");
  door.call(*method, caller, JsonDoc(call["params"].is_null() ? Json::empty_object() : call["params"].json()),
            std::move(reply));
}

/// `admit` says who makes so many calls, or throws; `serve` then makes each.
void serve_calls(const ExchangePtr& exchange, const std::function<Principal(std::size_t calls)>& admit,
                 const std::function<void(const Principal&, JsonView call, const Done<Json>& reply)>& serve) {
  const auto refuse_all = [&](int status, const Error& error) {
    answer(*exchange, status, response_to({}, error));
  };
  if (exchange->body_size() > kMaxBodyBytes) return refuse_all(413, body_too_large(*exchange));
  const auto parsed = attempt([&] { return JsonDoc::parse(exchange->body()); });
  if (!parsed.ok()) return refuse_all(400, parsed.error());
  const JsonDoc& body = parsed.value();
  const bool batch = body.is_array();
  const auto calls = batch ? body.items() : std::vector<JsonView>{body};
  if (calls.empty() || calls.size() > kMaxBatchCalls) {
    return refuse_all(400, make_error(Code::invalid_request, "a batch has 1 to {} calls, not {}",
                                      kMaxBatchCalls, calls.size()));
  }

  const auto principal = attempt([&] { return admit(calls.size()); });
  int status = !batch && envelope_fault(body) ? 400 : 200;
  if (!principal.ok() && principal.error().code() == Code::ceiling_exceeded) status = 429;
  // A notification gets no response, so only the status can say that its token was refused.
  const auto is_notification = [](JsonView call) { return !call["id"].exists() && !envelope_fault(call); };
  if (status == 200 && !principal.ok() && std::ranges::all_of(calls, is_notification))
    return refuse(*exchange, principal.error());

  const auto responses = std::make_shared<Responses>(exchange, batch, calls.size(), status);
  for (std::size_t index = 0; index < calls.size(); ++index) {
    const JsonView call = calls[index];
    const Done<Json> reply = [responses, index, silent = is_notification(call),
                              id = is_id(call["id"]) ? call["id"].json()
                                                     : Json{}](const Result<Json>& outcome) {
      responses->give(index, silent ? Json{} : response_to(id, outcome));
    };
    const auto sent = attempt([&] {
      if (const auto fault = envelope_fault(call)) throw Error(*fault);
      serve(principal.value(), call, reply);
    });
    if (!sent.ok()) reply(sent.error());
  }
}

}  // namespace

void serve_rpc(Door& door, const ExchangePtr& exchange) {
  const auto admit = [&](std::size_t calls) {
    Principal known = door.identify(*exchange);
    door.count(known, calls);
    return known;
  };
  serve_calls(exchange, admit, [&](const Principal& principal, JsonView call, const Done<Json>& reply) {
    dispatch(door, *exchange, principal, call, reply);
  });
}

void refuse_unserved(const ExchangePtr& exchange, const Error& error) {
  if (exchange->path() != kRpcPath) return refuse(*exchange, error);
  serve_calls(exchange, [&](std::size_t /*calls*/) -> Principal { throw Error(error); }, {});
}

}  // namespace helix::server
