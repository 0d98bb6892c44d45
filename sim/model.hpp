#pragma once

#include <deque>
#include <span>

#include "protocol/market.hpp"
#include "sim/evidence.hpp"
#include "sim/sampler.hpp"

namespace helix::sim {

/// How many draws stand for the posterior.
inline constexpr std::size_t kDraws = 64;

/// What has been learned about the strategies: the evidence, and draws from the posterior that it gives.
class OutcomeModel {
 public:
  /// Learns from the latest `kMaxOutcomes` of `history`, and from the situation's failures. It can then
  /// speak for the situation's candidates, on any task.
  OutcomeModel(std::span<const AttemptOutcome> history, const Situation& situation);

  /// Learns from one more attempt by one of those candidates, far more cheaply than fitting again.
  void observe(const AttemptOutcome& outcome);

  const OutcomesByTask& evidence() const { return evidence_; }
  /// Always `kDraws` of them.
  const std::deque<Parameters>& draws() const { return draws_; }

 private:
  void draw();

  OutcomesByTask evidence_;
  Sampler sampler_;
  std::deque<Parameters> draws_;
  double draws_owed_ = 0;
};

}  // namespace helix::sim
