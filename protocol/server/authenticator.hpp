#pragma once

#include "protocol/messages/backend.hpp"
#include "protocol/server/answer_room.hpp"
#include "protocol/server/exchange.hpp"

namespace helix::server {

/// Who is calling, and under which session.
struct Caller {
  Principal principal;
  std::optional<Session> session;
  std::string via;
  std::shared_ptr<AnswerRoom> room;  ///< null if the route's answers are always small
};

/// The checks that every authenticated route shares. It is used on the server's thread only.
class Authenticator {
 public:
  explicit Authenticator(Backend& backend);

  Backend& backend() const { return backend_; }

  /// Checks the version header and the token, and throws if either is wrong.
  Principal identify(const Exchange& exchange) const;
  /// The session that the request names, if it names one. Throws `session_expired`.
  std::optional<Session> session(const Exchange& exchange, const Principal& caller) const;
  /// Counts calls against the key's rate, and throws `ceiling_exceeded` beyond it.
  void count(const Principal& caller, std::size_t calls = 1);

  /// Counts the request against the key's share of the connections until it has been answered, and throws
  /// `ceiling_exceeded` beyond that. Gives the room for its answers.
  std::shared_ptr<AnswerRoom> enter(Exchange& exchange, const Principal& caller) const;

  /// All four, for a route that makes one call.
  Caller admit(Exchange& exchange);

  /// Counts the request as a stream too, which holds `bytes` at a time. Streams have a smaller share, so that
  /// a key that has all of its own can still make calls.
  void open_stream(Exchange& exchange, const Principal& caller, std::size_t bytes = 0) const;
  const Quota& unread_bytes() const { return unread_bytes_; }

  /// Checks the method's capability and scope, and calls it.
  void call(const Method& method, const Caller& caller, JsonDoc params, Done<Json> reply) const;

 private:
  struct Allowance {
    double calls = 0;
    Time at;
  };

  Backend& backend_;
  const Quota requests_;
  const Quota streams_;
  const Quota unread_bytes_{kMaxUnreadBytes};
  std::map<std::string, Allowance> allowances_;  ///< by key name
};

/// The token of `Authorization: Bearer`, or of `x-api-key`; empty if there is none.
std::string_view token_of(const Exchange& exchange);

/// Answers a route other than the RPC one with the status that fits the error, and `{error, message}`.
void refuse(Exchange& exchange, const Error& error);

Error body_too_large(const Exchange& exchange);

}  // namespace helix::server
