#pragma once

#include <future>

#include "actors/services.hpp"
#include "actors/tree/ledger.hpp"

namespace helix::actors {

/// Commits that were asked for together, and so share their syncs. It blocks, so no actor may use it.
class Commits {
 public:
  Commits() = default;
  Commits(const Commits&) = delete;
  Commits& operator=(const Commits&) = delete;
  ~Commits() {
    for (const auto& outcome : outcomes_) {
      if (outcome.valid()) outcome.wait();
    }
  }

  Done<Json> add() {
    constexpr std::size_t kMaxAtOnce = 256;
    if (outcomes_.size() >= kMaxAtOnce) wait();
    auto promise = std::make_shared<std::promise<Result<Json>>>();
    outcomes_.push_back(promise->get_future());
    return [promise](Result<Json> outcome) { promise->set_value(std::move(outcome)); };
  }

  /// Throws if any has failed.
  void wait() {
    for (auto& outcome : outcomes_) outcome.get().value();
    outcomes_.clear();
  }

 private:
  std::vector<std::future<Result<Json>>> outcomes_;
};

}  // namespace helix::actors
