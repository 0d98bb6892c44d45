#pragma once

#include <mutex>

#include "actors/run/run_core.hpp"
#include "protocol/events/agent.hpp"

namespace helix::actors {

/// Gathers the text of a reply as it arrives, and journals it as `model.delta` a few times a second. A quick
/// reply gives no delta at all. The text is shared with the network's thread, so that no token is a message.
class DeltaBuffer {
 public:
  static constexpr Millis kInterval{100};

  DeltaBuffer(std::int64_t tick, int attempt) : tick_(tick), attempt_(attempt) {}

  /// From any thread. True if the run must now be told to `flush` after the interval.
  bool add(std::string_view text) {
    const std::lock_guard lock(mutex_);
    unshown_ += text;
    return !std::exchange(flush_due_, true);
  }

  void flush(RunCore& run, bool is_last = false) {
    const storage::Secrets& secrets = run.transaction().secrets();
    std::unique_lock lock(mutex_);
    flush_due_ = false;
    // A secret that is split between two deltas would be masked in neither.
    const std::string& tree = run.record().root_agent_id;
    std::string text = secrets.mask(unshown_, tree);
    const std::size_t settled = is_last ? text.size() : secrets.settled_bytes(text, tree);
    unshown_ = text.substr(settled);
    lock.unlock();
    text.resize(settled);
    if (text.empty()) return;
    shown_ = true;
    run.emit(ModelDelta{tick_, attempt_, std::move(text)});
  }

  /// If any of a whole reply was shown, the rest is too.
  void finish(RunCore& run) {
    if (shown_) flush(run, true);
  }

 private:
  const std::int64_t tick_;
  const int attempt_;
  bool shown_ = false;
  std::mutex mutex_;
  std::string unshown_;
  bool flush_due_ = false;
};

}  // namespace helix::actors
