#pragma once

#include "actors/mission/mission.hpp"

namespace helix::actors {

/// A way of making a change. An object is made for one step and keeps nothing; it acts through its mission.
class Strategy {
 public:
  Strategy(Mission& mission, const NamedStrategy& spec) : mission_(mission), spec_(spec) {}
  virtual ~Strategy() = default;

  const std::string& name() const { return spec_.name; }

  /// Whether it is worth offering for the phase, given how it has done there so far.
  virtual bool is_eligible(const PhaseState& phase) const;
  /// What the simulation is told of it, apart from its bid.
  virtual sim::Candidate candidate(const PhaseState& phase) const = 0;

  /// What a bid is likely to cost; none if it does not bid.
  virtual std::optional<double> bid_cost(const PhaseState& /*phase*/) const { return std::nullopt; }
  /// Leads to a `bid.placed`. `position` tells it from the bids that are asked for at the same time.
  virtual void bid(const PhaseState& /*phase*/, const Excerpts& /*excerpts*/,
                   std::size_t /*position*/) const {}

  /// Does the next thing towards the attempt's `attempt.executed`. After a crash it is called again.
  virtual void work(const Attempt& attempt) const = 0;

 protected:
  /// The job that every attempt ends in.
  CollectJob collection(const Attempt& attempt, Grants grants) const;
  /// How long the attempt may work: its timeout, or what the deadline leaves before validation has to begin.
  Millis allowance() const;

  Mission& mission_;
  const NamedStrategy& spec_;
};

/// The configured strategies; else a few approaches of the default provider; else the two searches.
std::vector<NamedStrategy> strategies_of(const config::Config& config);

/// Those that a key's mission may not use: see `mission_grants`.
std::vector<Unavailable> closed_strategies(const std::vector<NamedStrategy>& strategies, const TopKey& key);

/// Journals an attempt's work. A job that failed is a fault of the attempt, and does not end the mission.
void report_work(Mission& mission, int attempt, Result<AttemptExecuted> work);

std::unique_ptr<Strategy> make_strategy(Mission& mission, const NamedStrategy& spec);
std::unique_ptr<Strategy> make_model_strategy(Mission& mission, const NamedStrategy& spec);
std::unique_ptr<Strategy> make_command_strategy(Mission& mission, const NamedStrategy& spec);
std::unique_ptr<Strategy> make_search_strategy(Mission& mission, const NamedStrategy& spec);

}  // namespace helix::actors
