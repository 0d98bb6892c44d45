/// A phase from its start to each choice of what to try: bids, simulation, promotion and rebidding.

#include <algorithm>
#include <chrono>
#include <ranges>
#include <string_view>

#include "actors/mission/mission.hpp"
#include "actors/mission/strategies/strategy.hpp"
#include "actors/run/budget.hpp"
#include "sim/bids.hpp"

namespace helix::actors {
namespace {

using Strategies = std::vector<std::unique_ptr<Strategy>>;

void start_phase(Mission& mission, const PhaseState& phase) {
  const MissionState& state = mission.state();
  for (const int needed : phase.depends_on) {
    if (state.phase(needed).status == PhaseStatus::accepted) continue;
    return mission.run().emit(
        PhaseFailed{phase.number, fmt::format("it depends on phase {}, which failed", needed)});
  }
  BaselineJob job{.commit = state.head, .planned = phase.must_pass};
  if (&phase == &state.phases.back()) {
    job.must_pass = state.inputs.must_pass;
    job.checks = state.inputs.checks;
  }
  const auto then = [&mission, number = phase.number](Result<Measured> measured) {
    if (!measured.ok()) {
      return mission.run().emit(
          PhaseFailed{number, mission.is_late() ? "the deadline passed" : measured.error().what()});
    }
    const auto& [baseline, targets] = measured.value();
    if (baseline.state == workspace::BaselineState::cannot_run)
      return mission.run().emit(PhaseFailed{number, baseline.reason});
    mission.run().emit(PhaseStarted{number, mission.state().phase(number).goal, mission.state().head, targets,
                                    targets.empty() ? "" : baseline.output});
  };
  mission.start_job(kOwnLane, job, then, mission.time_left());
}

Strategies eligible_for(Mission& mission, const PhaseState& phase) {
  Strategies strategies;
  for (const NamedStrategy& spec : mission.state().preflight->strategies) {
    auto strategy = make_strategy(mission, spec);
    if (strategy->is_eligible(phase)) strategies.push_back(std::move(strategy));
  }
  return strategies;
}

/// A deadline that no usual attempt could meet says that the user expects quicker ones.
std::optional<double> seconds_implied_by(const MissionInputs& inputs) {
  constexpr std::chrono::minutes kShortDeadline{2};
  if (!inputs.deadline || *parse_duration(*inputs.deadline) >= kShortDeadline) return std::nullopt;
  return std::chrono::duration<double>(*parse_duration(*inputs.deadline)).count() / 2;
}

/// All but the budget, which is the tree's to say.
sim::Situation situation_of(const Mission& mission, const PhaseState& phase, const Strategies& strategies) {
  const MissionState& state = mission.state();
  const MissionPreflight& terms = *state.preflight;
  sim::Situation situation = task_of(state, phase);
  for (const auto& strategy : strategies) {
    sim::Candidate& candidate = situation.candidates.emplace_back(strategy->candidate(phase));
    candidate.bid = phase.round.bid_of(strategy->name());
    if (!candidate.expected_seconds) candidate.expected_seconds = seconds_implied_by(state.inputs);
  }
  for (const Attempt* refused : state.refused_in(phase.number)) {
    if (refused->judged)
      situation.failures.push_back({refused->strategy, refused->cost_usd(), refused->seconds, refused->bid});
  }
  situation.value_usd = terms.value_usd;
  if (const auto left = mission.time_left())
    situation.seconds_left = std::chrono::duration<double>(*left).count();
  situation.attempts_left = terms.max_attempts - static_cast<int>(state.attempts_of(phase.number).size());
  situation.max_parallel = terms.max_parallel;
  situation.seed = terms.seed;
  return situation;
}

void simulate(Mission& mission, sim::Situation situation, std::function<void(const Simulation&)> then) {
  mission.run().with_tree(
      [&mission, situation = std::move(situation), then = std::move(then)](Tree& tree) mutable {
        situation.budget_usd = std::max(account_of(tree.rows(), mission.run().record()).available_usd(), 0.0);
        const auto work = [&history = mission.history(), situation](Done<Simulation> done) {
          history.simulate(situation, std::move(done));
          return Cancel();
        };
        mission.run().start<Simulation>(work,
                                        [then](Result<Simulation> simulation) { then(simulation.value()); });
      });
}

/// Bids that need no model are always taken. Models are asked only if their answers could change the choice.
void open_bids(Mission& mission, const PhaseState& phase, const Strategies& strategies) {
  BidsOpened everyone{phase.number};
  BidsOpened without_models{.phase = phase.number, .skipped = true};
  double cost_usd = 0;
  for (const auto& strategy : strategies) {
    const auto cost = strategy->bid_cost(phase);
    if (!cost) continue;
    cost_usd += *cost;
    everyone.bidders.push_back(strategy->name());
    if (!strategy->candidate(phase).can_bid) without_models.bidders.push_back(strategy->name());
  }
  if (everyone.bidders == without_models.bidders) return mission.run().emit(everyone);
  sim::Situation situation = situation_of(mission, phase, strategies);
  situation.bidding_cost_usd = cost_usd;
  simulate(mission, std::move(situation), [&mission, everyone, without_models](const Simulation& simulation) {
    mission.run().emit(simulation.decision.bids_matter ? everyone : without_models);
  });
}

/// Asks for all the bids that are missing, at once. False if none is.
bool collect_bids(Mission& mission, const PhaseState& phase) {
  std::vector<std::string> missing = phase.round.opened->bidders;
  std::erase_if(missing, [&](const std::string& name) { return phase.round.bids.contains(name); });
  if (missing.empty()) return false;
  const MissionState& state = mission.state();
  const Excerpts none;
  const bool asks_models =
      std::ranges::any_of(missing, [&](const auto& name) { return state.strategy(name).is_model(); });
  const Excerpts* excerpts = asks_models ? mission.excerpts() : &none;
  for (std::size_t at = 0; excerpts != nullptr && at < missing.size(); ++at) {
    make_strategy(mission, state.strategy(missing[at]))->bid(phase, *excerpts, at);
  }
  return true;
}

void give_up(Mission& mission, const PhaseState& phase, std::string_view why) {
  const auto refused = mission.state().refused_in(phase.number);
  mission.run().emit(PhaseFailed{
      phase.number, refused.empty() ? std::string(why)
                                    : fmt::format("{}; the last, by {}, was refused: {}", why,
                                                  refused.back()->strategy, refused.back()->reason)});
}

std::string_view why_none_is_eligible(const Mission& mission, const PhaseState& phase) {
  const auto left = mission.time_left();
  const auto took_longer = [&](const Attempt* each) {
    return std::chrono::duration<double>(each->seconds) >= *left;
  };
  return left && std::ranges::any_of(mission.state().refused_in(phase.number), took_longer)
             ? "the deadline leaves too little time for another attempt"
             : "no strategy has anything more to try";
}

void reopen_bids(Mission& mission, const PhaseState& phase) {
  mission.run().emit(BidsReopened{phase.number, phase.round.number + 1});
}

void follow(Mission& mission, const PhaseState& phase, const Simulation& simulation) {
  const MissionState& state = mission.state();
  const auto& [situation, decision, history] = simulation;
  RunCore& run = mission.run();
  run.emit(
      BidsSimulated{phase.number, history, situation, decision, sim::duplicate_bids(situation.candidates)});
  const bool after_failure = !phase.round.tried.empty();
  if (decision.plan.empty())
    return after_failure ? reopen_bids(mission, phase) : give_up(mission, phase, decision.reason);
  if (after_failure)
    run.emit(StandbyPromoted{phase.number, decision.plan.front(), state.attempts.back().strategy});
  for (const std::string& strategy : decision.plan | std::views::take(decision.race)) {
    const int number = static_cast<int>(state.attempts.size()) + 1;
    run.emit(AttemptStarted{number, phase.number, strategy, phase.base,
                            "refs/helix/" + attempt_ref(state.run_id, number)});
  }
}

/// The standbys of a round get their turn before anyone is asked again.
void choose(Mission& mission, const PhaseState& phase, Strategies strategies) {
  const Round& round = phase.round;
  std::erase_if(strategies, [&](const auto& strategy) { return round.tried.contains(strategy->name()); });
  const bool has_standby = std::ranges::any_of(
      strategies, [&](const auto& strategy) { return std::ranges::count(round.plan, strategy->name()) > 0; });
  if (!round.tried.empty() && !has_standby) return reopen_bids(mission, phase);
  simulate(mission, situation_of(mission, phase, strategies),
           [&mission, number = phase.number](const Simulation& simulation) {
             follow(mission, mission.state().phase(number), simulation);
           });
}

void advance_phase(Mission& mission, const PhaseState& phase) {
  const MissionState& state = mission.state();
  if (phase.status == PhaseStatus::pending) {
    return mission.is_late() ? mission.run().emit(MissionStopped{"the deadline passed"})
                             : start_phase(mission, phase);
  }
  if (mission.is_late()) return give_up(mission, phase, "the deadline passed");
  if (const int most = state.preflight->max_attempts; std::ssize(state.attempts_of(phase.number)) >= most) {
    return give_up(mission, phase, fmt::format("max_attempts of {} is reached", most));
  }
  Strategies strategies = eligible_for(mission, phase);
  if (strategies.empty()) return give_up(mission, phase, why_none_is_eligible(mission, phase));
  if (!phase.round.opened) return open_bids(mission, phase, strategies);
  if (!collect_bids(mission, phase)) choose(mission, phase, std::move(strategies));
}

}  // namespace

bool step_phase(Mission& mission) {
  const PhaseState* phase = mission.state().current_phase();
  if (phase != nullptr) advance_phase(mission, *phase);
  return phase != nullptr;
}

}  // namespace helix::actors
