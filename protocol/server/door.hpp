#pragma once

#include "protocol/messages/backend.hpp"
#include "protocol/server/exchange.hpp"

namespace helix::server {

/// Who is calling, and under which session.
struct Caller {
  Principal principal;
  std::optional<Session> session;
  std::string via;
};

/// The checks that every authenticated route shares. It is used on the server's thread only.
class Door {
 public:
  explicit Door(Backend& backend) : backend_(backend) {}

  Backend& backend() const { return backend_; }

  /// Checks the version header and the token, and throws if either is wrong.
  Principal identify(const Exchange& exchange) const;
  /// The session that the request names, if it names one. Throws `session_expired`.
  std::optional<Session> session(const Exchange& exchange, const Principal& caller) const;
  /// Counts calls against the key's rate, and throws `ceiling_exceeded` beyond it.
  void count(const Principal& caller, std::size_t calls = 1);

  /// All three, for a route that makes one call.
  Caller admit(const Exchange& exchange);

  /// Checks the method's capability and scope, and calls it.
  void call(const Method& method, const Caller& caller, JsonDoc params, Done<Json> reply) const;

 private:
  struct Allowance {
    double calls = 0;
    Time at;
  };

  Backend& backend_;
  std::map<std::string, Allowance> allowances_;  ///< by key name
};

/// The token of `Authorization: Bearer`, or of `x-api-key`; empty if there is none.
std::string_view token_of(const Exchange& exchange);

/// Answers a route other than the RPC one with the status that fits the error, and `{error, message}`.
void refuse(Exchange& exchange, const Error& error);

Error body_too_large(const Exchange& exchange);

}  // namespace helix::server
