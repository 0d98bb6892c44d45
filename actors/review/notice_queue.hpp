#pragma once

#include <deque>

#include "actors/review/notifier.hpp"

namespace helix::actors {

/// One attempt to tell the reviewer of a hold.
struct Notice {
  std::string hold_id;
  int attempt = 1;
};

/// Decides when each notice is sent, and when it is given up.
class NoticeQueue {
 public:
  void add(Notice notice) { waiting_.push_back(std::move(notice)); }

  /// The notice to send now, if one waits and may. Call `finish` when its attempt has ended.
  std::optional<Notice> start() {
    if (waiting_.empty() || sending_ == kMostAtOnce) return std::nullopt;
    ++sending_;
    Notice next = std::move(waiting_.front());
    waiting_.pop_front();
    return next;
  }

  /// How long to wait before the notice is added again; none if this attempt was its last.
  std::optional<Millis> finish(const Notice& notice, const NoticeOutcome& outcome) {
    --sending_;
    if (!outcome.problem || !outcome.worth_retrying || notice.attempt == kMostAttempts) return std::nullopt;
    return std::min(std::max(Millis(250 << (2 * notice.attempt)), outcome.retry_after), kLongestWait);
  }

  bool is_idle() const { return waiting_.empty() && sending_ == 0; }

 private:
  /// A burst of holds must not open a connection each.
  static constexpr int kMostAtOnce = 8;
  /// The waits between them add up to about two and a half hours.
  static constexpr int kMostAttempts = 9;
  static constexpr Millis kLongestWait = std::chrono::hours(1);

  std::deque<Notice> waiting_;
  int sending_ = 0;
};

}  // namespace helix::actors
