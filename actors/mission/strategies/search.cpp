/// `revert` and `mutate`, whose searching is in workspace/search.

#include "actors/mission/strategies/strategy.hpp"

namespace helix::actors {
namespace {

/// About how many runs of the test suite a search and its validation take.
constexpr double kUsualSuiteRuns = 8;

class SearchStrategy final : public Strategy {
 public:
  using Strategy::Strategy;

  /// A search is deterministic, so it runs again only to look past an edit that validation refused.
  bool is_eligible(const PhaseState& phase) const override {
    const auto bid = phase.round.bid_of(name());
    if (phase.targets.empty() || (bid && bid->confidence == 0)) return false;
    return std::ranges::none_of(mission_.state().refused_in(phase.number), [this](const Attempt* earlier) {
      return earlier->strategy == name() && earlier->work->candidate.empty();
    });
  }

  sim::Candidate candidate(const PhaseState& /*phase*/) const override {
    const double suite_seconds = static_cast<double>(mission_.state().baseline->elapsed_ms) / 1000;
    return {.strategy = name(), .expected_cost_usd = 0, .expected_seconds = kUsualSuiteRuns * suite_seconds};
  }

  std::optional<double> bid_cost(const PhaseState& /*phase*/) const override { return 0; }

  void bid(const PhaseState& phase, const Excerpts& /*excerpts*/, std::size_t /*position*/) const override {
    const auto then = [&mission = mission_, number = phase.number, name = name()](Result<sim::Bid> given) {
      const sim::Bid& bid = given.value();
      mission.run().emit(BidPlaced{number, name, "", bid.summary, bid.files, bid.confidence});
    };
    mission_.start_job(kOwnLane, SearchBidJob{*spec_.search, phase.base, phase.targets}, then);
  }

  void work(const Attempt& attempt) const override {
    const MissionState& state = mission_.state();
    SearchJob job{collection(attempt, spec_),
                  *spec_.search,
                  state.phase(attempt.phase).targets,
                  {},
                  allowance().count()};
    for (const Attempt* earlier : state.refused_in(attempt.phase))
      job.refused.push_back(earlier->work->candidate);
    const auto then = [&mission = mission_, number = attempt.attempt](Result<AttemptExecuted> work) {
      report_work(mission, number, std::move(work));
    };
    mission_.start_job(attempt.attempt, job, then, mission_.time_left());
  }
};

}  // namespace

std::unique_ptr<Strategy> make_search_strategy(Mission& mission, const NamedStrategy& spec) {
  return std::make_unique<SearchStrategy>(mission, spec);
}

}  // namespace helix::actors
