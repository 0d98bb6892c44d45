#pragma once

#include "protocol/strategy.hpp"

namespace helix::config {

/// The `[mission]` table.
struct MissionSettings {
  double value_usd = 20;  ///< what success is worth
  double budget_usd = 5;
  int max_attempts = 6;                ///< for each phase
  int max_parallel = 2;                ///< attempts that may race under a deadline
  std::optional<std::string> planner;  ///< a provider; by default, that of the first model strategy
  std::optional<std::string> bidder;   ///< a provider; by default, the cheapest of the model strategies'
  std::optional<std::uint32_t> seed;   ///< by default, made from the run's id

  HELIX_FIELDS(value_usd, budget_usd, max_attempts, max_parallel, planner, bidder, seed)
  void validate() const {
    if (value_usd <= 0) fail(ErrorKind::invalid_params, "value_usd must be above 0");
    if (budget_usd < 0) fail(ErrorKind::invalid_params, "budget_usd cannot be negative");
    if (max_attempts < 1 || max_attempts > kMaxAttemptsPerPhase) {
      fail(ErrorKind::invalid_params, "max_attempts must be from 1 to {}", kMaxAttemptsPerPhase);
    }
    if (max_parallel < 1) fail(ErrorKind::invalid_params, "max_parallel must be at least 1");
  }
};

}  // namespace helix::config
