#pragma once

#include <map>
#include <optional>
#include <string>

namespace helix::actors {

/// Notices an agent that is getting nowhere.
class StuckGuard {
 public:
  /// What one tick came to. `fingerprint` stands for its calls and their results.
  enum class Outcome { failed, only_read, acted };
  void note(std::size_t fingerprint, Outcome outcome);

  /// Why the run should stop, if it should.
  const std::optional<std::string>& complaint() const { return complaint_; }

 private:
  std::map<std::size_t, int> failures_;  ///< since the last tick that did not fail
  int failed_ticks_ = 0;
  std::size_t last_read_ = 0;
  int same_reads_ = 0;
  std::optional<std::string> complaint_;
};

}  // namespace helix::actors
