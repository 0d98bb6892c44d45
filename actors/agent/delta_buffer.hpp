#pragma once

#include <memory>
#include <mutex>

#include "actors/run/run_core.hpp"

namespace helix::actors {

/// Gathers the text of a reply as it arrives, and journals it as `model.delta` a few times a second. A quick
/// reply gives no delta at all.
class DeltaBuffer : public std::enable_shared_from_this<DeltaBuffer> {
 public:
  DeltaBuffer(const RunCore& run, std::int64_t tick, int attempt)
      : services_(run.services()), post_(run.poster()), tick_(tick), attempt_(attempt) {}

  /// From any thread.
  void add(std::string_view text);

  /// In the run's turn, as the attempt ends. If any of a whole reply was shown, the rest is too.
  void close(RunCore& run, bool reply_is_whole);

 private:
  void flush(RunCore& run, bool last);

  Services& services_;
  const RunCore::Post post_;
  const std::int64_t tick_;
  const int attempt_;
  bool shown_ = false;
  bool closed_ = false;

  std::mutex mutex_;
  std::string unshown_;
  bool flush_due_ = false;
};

}  // namespace helix::actors
