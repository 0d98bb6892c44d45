#pragma once

#include "protocol/base/fair_share.hpp"
#include "protocol/messages/backend.hpp"

namespace helix::server {

/// Of answers and events that clients have yet to read.
inline constexpr std::size_t kMaxUnreadBytes = 256 << 20;
/// Up to this much for each connection does not count, so that a key at its limit can still work.
inline constexpr std::size_t kUncountedBytes = 256 << 10;
inline constexpr std::size_t kMaxBatchAnswerBytes = 32 << 20;

Error too_much_unread(const std::string& key);

/// The memory that the answers to one request take until they have been sent. Any thread may call.
class AnswerRoom {
 public:
  AnswerRoom(const Quota& unread, const std::string& key) : unread_(unread), key_(key), claim_(unread, key) {}

  /// Throws if a call must not be started, as there would be no room for its answer.
  void require_room(const Method& method);

  /// The answer, or an error if it is too much. That of a call which may have had an effect is never refused.
  Result<Json> admit(const Method& method, Result<Json> answer);

 private:
  const Quota unread_;
  const std::string key_;
  std::mutex mutex_;
  Quota::Claim claim_;
  std::size_t bytes_ = 0;
  std::optional<Error> full_;
};

}  // namespace helix::server
