#include "actors/mission/outcomes.hpp"

#include "actors/tree/owner_actor.hpp"
#include "protocol/base/crypto.hpp"
#include "sim/market.hpp"

template <>
struct helix::storage::Table<helix::actors::RecordOutcome> {
  static constexpr std::string_view kName = "outcome";
  static void index(const actors::RecordOutcome& /*record*/, IndexKeys& /*keys*/) {}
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

struct OutcomeDecider {
  static Json decide(Ledger& ledger, const RecordOutcome& outcome) {
    if (!storage::get<RecordOutcome>(ledger.rows(), outcome.id)) ledger.save("outcome.recorded", outcome);
    return {};
  }
};

}  // namespace

OutcomeHistory::OutcomeHistory(ActorSystem& system, const Recorder& recorder, const storage::Reader& durable,
                               const WorkLane& readers)
    : durable_(durable), readers_(readers) {
  spawn_owner(system, owner_, recorder, OutcomeDecider{});
}

void OutcomeHistory::simulate(sim::Situation situation, Done<Simulation> done) const {
  readers_.post("simulations", [this, situation = std::move(situation), done = std::move(done)] {
    done(try_result([&] {
      const auto latest = storage::select<RecordOutcome>(durable_, {}, sim::kMaxOutcomes);
      const std::vector<sim::AttemptOutcome> history(latest.rbegin(), latest.rend());
      return Simulation{situation, sim::decide(history, situation), history.size()};
    }));
  });
}

sim::Situation task_of(const MissionState& state, const PhaseState& phase) {
  constexpr std::size_t kRepoDigits = 16;
  return {.task = fmt::format("{}/{}", state.run_id, phase.number),
          .repo = to_hex(sha256(state.survey->root)).substr(0, kRepoDigits),
          .false_accept = false_accept_of(phase.targets)};
}

void OutcomeHistory::record(const MissionState& state, const Attempt& attempt, Done<Json> done) const {
  const sim::Situation task = task_of(state, state.phase(attempt.phase));
  const RecordOutcome outcome{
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
  owner_.send(ToOwner<std::variant<RecordOutcome>>{kOutcomesStream, outcome}, std::move(done));
}

}  // namespace helix::actors
