#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <stop_token>

#include "protocol/base/fair_share.hpp"

namespace helix {

/// A `FairQueue` for threads that can wait. Any thread may call.
class FairSlots {
 public:
  explicit FairSlots(std::size_t slots) : queue_(slots) {}

  /// Waits for a slot, which is held until the token is dropped. Null on a stop.
  std::shared_ptr<void> take(const std::string& holder, const std::stop_token& stop);

 private:
  enum class Turn { awaited, given, abandoned };

  void give_turns();

  std::mutex mutex_;
  std::condition_variable_any changed_;
  FairQueue<std::shared_ptr<Turn>> queue_;
};

}  // namespace helix
