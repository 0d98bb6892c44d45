#include "actors/mission/outcomes.hpp"

#include "actors/tree/ledger.hpp"
#include "protocol/base/crypto.hpp"
#include "sim/market.hpp"

namespace helix::actors {

struct StoredOutcome : sim::Outcome {
  std::string id;  ///< the run's and the attempt's, so in the order of time

  HELIX_FIELDS(id, INHERITED(Outcome))
};

}  // namespace helix::actors

template <>
struct helix::storage::Table<helix::actors::StoredOutcome> {
  static constexpr std::string_view kName = "outcome";
  static void index(const actors::StoredOutcome& /*record*/, IndexKeys& /*keys*/) {}
};

namespace helix::actors {
namespace {

const std::string kOutcomesStream = "outcomes";

/// The chance that validation accepts a wrong change, by what it has to go on. These are judgements.
constexpr double kFalseAcceptWithTargets = 0.05;
constexpr double kFalseAcceptWithNewTests = 0.3;
constexpr double kFalseAcceptWithNoProof = 0.6;

double false_accept_of(const workspace::Targets& targets) {
  if (targets.empty()) return kFalseAcceptWithNoProof;
  return targets.proof == workspace::Proof::model_written ? kFalseAcceptWithNewTests
                                                          : kFalseAcceptWithTargets;
}

}  // namespace

std::vector<sim::Outcome> past_outcomes(const storage::Reader& rows) {
  const auto latest = storage::select<StoredOutcome>(rows, {}, sim::kMaxOutcomes);
  return {latest.rbegin(), latest.rend()};
}

sim::Situation task_of(const MissionState& state, const PhaseState& phase) {
  constexpr std::size_t kRepoDigits = 16;
  return {.task = fmt::format("{}/{}", state.run_id, phase.number),
          .repo = to_hex(sha256(state.survey->root)).substr(0, kRepoDigits),
          .false_accept = false_accept_of(phase.targets)};
}

void record_outcome(Services& services, const MissionState& state, const Attempt& attempt, Done<Json> done) {
  const sim::Situation task = task_of(state, state.phase(attempt.phase));
  const StoredOutcome outcome{
      {.task = task.task,
       .repo = task.repo,
       .strategy = attempt.strategy,
       .order = attempt.earlier_failures,
       .accepted = attempt.validation->accepted(),
       .false_accept = task.false_accept,
       .cost_usd = attempt.cost_usd(),
       .seconds = attempt.seconds,
       .confidence = attempt.bid ? std::optional(attempt.bid->confidence) : std::nullopt},
      fmt::format("{}.{:04}", state.run_id, attempt.attempt)};
  const auto save = [outcome](Ledger& ledger) {
    if (!storage::get<StoredOutcome>(ledger.rows(), outcome.id)) ledger.save("outcome.recorded", outcome);
    return Json();
  };
  transact(services, kOutcomesStream, save, std::move(done));
}

}  // namespace helix::actors
