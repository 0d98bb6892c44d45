#pragma once

/// The `outcomes` stream: what the simulation learns from.

#include "actors/mission/state.hpp"
#include "actors/system/actor_system.hpp"
#include "actors/tree/transaction.hpp"
#include "protocol/base/workers.hpp"
#include "protocol/messages/tree.hpp"

namespace helix::actors {

/// Journal the outcome of an attempt, unless it is there already.
struct RecordOutcome : sim::AttemptOutcome {
  std::string id;  ///< the run's and the attempt's, so in the order of time

  HELIX_FIELDS(id, INHERITED(AttemptOutcome))
};

struct Simulation {
  sim::Situation situation;
  sim::Selection decision;
  std::size_t history = 0;
};

/// Any thread may call it, and no method blocks.
class OutcomeHistory {
 public:
  /// Spawns the stream's owner.
  OutcomeHistory(ActorSystem& system, const Recorder& recorder, const storage::Reader& durable,
                 const WorkLane& readers);

  /// For an attempt that has been validated.
  void record(const MissionState& state, const Attempt& attempt, Done<Json> done) const;
  /// Decides what to try, from the latest outcomes.
  void simulate(sim::Situation situation, Done<Simulation> done) const;

 private:
  Address<ToOwner<std::variant<RecordOutcome>>> owner_;
  const storage::Reader& durable_;
  const WorkLane& readers_;
};

/// The part of a situation that an outcome repeats: the task, the repository and the validator's error.
sim::Situation task_of(const MissionState& state, const PhaseState& phase);

}  // namespace helix::actors
