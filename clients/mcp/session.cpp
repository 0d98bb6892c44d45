#include "clients/mcp/session.hpp"

#include <algorithm>

#include "protocol/base/fields.hpp"
#include "protocol/base/text.hpp"

namespace helix::clients {
namespace {

/// An older server may meet a method that it does not know with silence.
constexpr std::chrono::seconds kDiscoveryTimeout(5);
/// A server started through a package runner may first have to be downloaded.
constexpr std::chrono::seconds kOpeningTimeout(60);
constexpr auto kSessionRevisions = names("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05");

Json client_info() { return json_object("name", "helix", "version", HELIX_VERSION); }

}  // namespace

void McpSession::connect() {
  transport_ = endpoint_.start_server ? make_stdio_transport(loop_, endpoint_)
                                      : make_http_transport(loop_, endpoint_.http);
}

void McpSession::open(Done<> done) {
  connect();
  discover(
      kDiscoveryTimeout, [self = shared_from_this(), done](RpcOutcome) { self->initialize(done); }, done);
}

void McpSession::discover(Millis timeout, std::function<void(RpcOutcome)> otherwise, const Done<>& done) {
  version_ = kStatelessMcp;
  ask({.method = "server/discover", .timeout = timeout},
      [otherwise = std::move(otherwise), done](RpcOutcome outcome) {
        const auto offered = outcome.answer["result"]["supportedVersions"].items();
        const bool agreed =
            std::ranges::any_of(offered, [](JsonView each) { return each.view() == kStatelessMcp; });
        agreed ? done(Unit{}) : otherwise(std::move(outcome));
      });
}

void McpSession::initialize(const Done<>& done) {
  version_.clear();
  const Json params = json_object("protocolVersion", kSessionRevisions.front(), "capabilities",
                                  endpoint_.capabilities, "clientInfo", client_info());
  ask({.method = "initialize", .params = params, .timeout = kOpeningTimeout},
      [self = shared_from_this(), done](RpcOutcome outcome) {
        const Error failure(ErrorKind::internal, outcome.complaint());
        if (outcome.answer["error"].exists()) {
          // It may be a stateless server that was still starting when it was first asked.
          return self->discover(
              kDiscoveryTimeout, [done, failure](RpcOutcome) { done(failure); }, done);
        }
        if (!outcome.has_result() && self->endpoint_.start_server && !std::exchange(self->restarted_, true)) {
          // Some servers exit if anything comes before `initialize`.
          self->connect();
          return self->initialize(done);
        }
        if (!outcome.has_result()) return done(failure);
        self->version_ = outcome.answer["result"]["protocolVersion"].view();
        if (std::ranges::find(kSessionRevisions, self->version_) == kSessionRevisions.end()) {
          return done(make_error(ErrorKind::internal, "it speaks only revision \"{}\" of MCP",
                                 one_line(self->version_, 40)));
        }
        self->notify("notifications/initialized", Json::empty_object(), [done] { done(Unit{}); });
      });
}

Cancel McpSession::ask(const McpAsk& ask, std::function<void(RpcOutcome)> done) {
  const std::int64_t id = ++last_id_;
  const bool is_call = ask.method == "tools/call";
  Json meta = ask.meta;
  Headers headers = version_header();
  if (is_stateless()) {
    meta = merged(meta, json_object("io.modelcontextprotocol/protocolVersion", version_,
                                    "io.modelcontextprotocol/clientCapabilities", endpoint_.capabilities,
                                    "io.modelcontextprotocol/clientInfo", client_info()));
    headers.insert(ask.routing.begin(), ask.routing.end());
    headers["Mcp-Method"] = ask.method;
  }
  const Json params =
      meta == Json::empty_object() ? ask.params : merged(ask.params, json_object("_meta", meta));
  const Json message = json_object("jsonrpc", "2.0", "id", id, "method", ask.method, "params", params);

  // The answer, the timer and the caller race to take the callback; the others then find it empty.
  struct Race {
    std::function<void(RpcOutcome)> done;
    Cancel stop_listening;
    Cancel stop_timer;
  };
  const auto race = std::make_shared<Race>(Race{std::move(done)});
  const auto settle = [race] {
    Race taken = std::exchange(*race, {});
    if (taken.done) {
      taken.stop_listening();
      taken.stop_timer();
    }
    return std::move(taken.done);
  };
  const auto abandon = [self = shared_from_this(), settle, id, is_call] {
    auto callback = settle();
    const bool hang_up_says_it = self->is_stateless() && self->transport_->has_stream_per_request();
    if (callback && is_call && !hang_up_says_it)
      self->notify("notifications/cancelled", json_object("requestId", id), [] {});
    return callback;
  };
  race->stop_listening = transport_->request({id, message, std::move(headers), ask.timeout, is_call},
                                             [settle](RpcOutcome outcome) {
                                               if (const auto callback = settle())
                                                 callback(std::move(outcome));
                                             });
  race->stop_timer = loop_.after(ask.timeout, [abandon, seconds = ask.timeout / std::chrono::seconds(1)] {
    if (const auto callback = abandon())
      callback({RpcOutcome::Status::unknown, fmt::format("it gave no answer in {} s", seconds)});
  });
  return abandon;
}

void McpSession::notify(std::string_view method, const Json& params, std::function<void()> then) {
  transport_->notify(json_object("jsonrpc", "2.0", "method", method, "params", params), version_header(),
                     std::move(then));
}

Headers McpSession::version_header() const {
  return version_.empty() ? Headers{} : Headers{{"MCP-Protocol-Version", version_}};
}

}  // namespace helix::clients
