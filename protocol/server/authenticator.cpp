#include "protocol/server/authenticator.hpp"

#include "protocol/base/descriptors.hpp"
#include "protocol/base/text.hpp"

namespace helix::server {
namespace {

std::pair<int, std::string_view> status_and_word(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::authn_failed:
      return {401, "unauthorized"};
    case ErrorKind::session_expired:
      return {401, symbol(kind)};
    case ErrorKind::authz_denied:
    case ErrorKind::capability_not_supported:
      return {403, symbol(kind)};
    case ErrorKind::not_found:
    case ErrorKind::subject_not_found:
      return {404, "not_found"};
    case ErrorKind::lifecycle_conflict:
      return {409, symbol(kind)};
    case ErrorKind::ceiling_exceeded:
      return {429, "rate_limited"};
    case ErrorKind::internal:
    case ErrorKind::node_unreachable:
      return {500, symbol(kind)};

    case ErrorKind::no_quorum:
    case ErrorKind::outcome_unknown:
      return {503, symbol(kind)};
    default:
      return {400, symbol(kind)};
  }
}

void claim_one(const Quota& quota, std::string_view what, Exchange& exchange, const Principal& caller) {
  auto claim = quota.claim(caller.holder());
  if (!claim) {
    fail(ErrorKind::ceiling_exceeded,
         "the key \"{}\" has {} {} open, which is its share of what the server's limit on open files allows",
         caller.holder(), quota.held_by(caller.holder()), what);
  }
  exchange.keep(std::move(claim));
}

}  // namespace

Authenticator::Authenticator(Backend& backend)
    : backend_(backend),
      requests_(descriptor_budget().connections),
      streams_(descriptor_budget().connections * 7 / 8) {}

std::string_view token_of(const Exchange& exchange) {
  constexpr std::string_view kScheme = "bearer ";
  const std::string_view header = exchange.header("Authorization");
  return trim(to_lower(header.substr(0, kScheme.size())) == kScheme ? header.substr(kScheme.size())
                                                                    : exchange.header("x-api-key"));
}

Principal Authenticator::identify(const Exchange& exchange) const {
  if (const auto version = exchange.header("Agent-Protocol-Version");
      !version.empty() && version != kProtocolVersion) {
    fail(ErrorKind::version_mismatch, "this server speaks {}, not {}", kProtocolVersion, clip(version, 80));
  }
  return backend_.authenticate(token_of(exchange));
}

std::optional<Session> Authenticator::session(const Exchange& exchange, const Principal& caller) const {
  const std::string_view id = exchange.header("X-AEP-Session-Id");
  return id.empty() ? std::nullopt : std::optional(backend_.session(caller, id));
}

void Authenticator::count(const Principal& caller, std::size_t calls) {
  constexpr double kBurstSeconds = 2;
  const int rate = backend_.requests_per_second();
  const Time time = now();
  Allowance& allowance = allowances_[caller.holder()];
  const double seconds = std::max(std::chrono::duration<double>(time - allowance.at).count(), 0.0);
  allowance = {std::min(allowance.calls + seconds * rate, kBurstSeconds * rate), time};
  if (allowance.calls < static_cast<double>(calls)) {
    fail(ErrorKind::ceiling_exceeded, "the key \"{}\" is over its limit of {} requests a second", caller.name,
         rate);
  }
  allowance.calls -= static_cast<double>(calls);
}

std::shared_ptr<AnswerRoom> Authenticator::enter(Exchange& exchange, const Principal& caller) const {
  claim_one(requests_, "requests", exchange, caller);
  auto room = std::make_shared<AnswerRoom>(unread_bytes_, caller.holder());
  exchange.keep(room);
  return room;
}

void Authenticator::open_stream(Exchange& exchange, const Principal& caller, std::size_t bytes) const {
  claim_one(streams_, "streams", exchange, caller);
  auto claim = unread_bytes_.claim(caller.holder(), bytes);
  if (!claim) throw too_much_unread(caller.holder());
  exchange.keep(std::move(claim));
}

Caller Authenticator::admit(Exchange& exchange) {
  Principal principal = identify(exchange);
  count(principal);
  auto named = session(exchange, principal);
  auto room = enter(exchange, principal);
  return {std::move(principal), std::move(named), std::string(exchange.via()), std::move(room)};
}

void Authenticator::call(const Method& method, const Caller& caller, JsonDoc params, Done<Json> reply) const {
  if (method.of_node && !caller.via.empty())
    fail(ErrorKind::invalid_request, "{} is about one node, and cannot be part of a batch", method.name);
  if (!method.capability.empty()) caller.session.value_or(Session{}).require(method.capability);
  if (!method.scope.empty()) caller.principal.require(method.scope);
  if (caller.room) {
    caller.room->require_room(method);
    reply = [room = caller.room, &method, reply = std::move(reply)](Result<Json> answer) {
      reply(room->admit(method, std::move(answer)));
    };
  }
  backend_.call(method, {caller.principal, std::move(params), std::move(reply), caller.session, caller.via});
}

void refuse(Exchange& exchange, const Error& error) {
  const auto [status, word] = status_and_word(error.kind());
  Headers headers;
  if (status == 401) headers.emplace_back("WWW-Authenticate", "Bearer");
  if (status == 429) headers.emplace_back("Retry-After", "1");
  exchange.respond_json(
      status, json_object("error", error.name().empty() ? word : error.name(), "message", error.what()),
      std::move(headers));
}

Error body_too_large(const Exchange& exchange) {
  return make_error(ErrorKind::invalid_request, "the request's body has at least {} bytes; the limit is {}",
                    exchange.body_size(), kMaxBodyBytes);
}

}  // namespace helix::server
