#pragma once

#include <functional>
#include <memory>

#include "protocol/event.hpp"

namespace helix::actors {

class RunCore;

/// What a run does: an agent's loop, or a mission. It acts only through its `RunCore`, and is used by one
/// thread at a time. It is dropped whenever the run sleeps, and made again from the events.
class Machine {
 public:
  virtual ~Machine() = default;

  /// Folds the run's next event, from `run.started` on. It is the only way in which lasting state changes,
  /// and must not act.
  virtual void apply(const Event& event) = 0;

  /// Does the next thing: emits, starts tasks, visits the tree, waits or ends the run. It is called again
  /// and again while the run is awake with no task in flight. After a crash, work that the events show as
  /// begun is in flight no longer, and `step` is where it is taken up or written off. A throw ends the run
  /// with that error.
  virtual void step() = 0;

  /// Called in place of `step` while tasks are in flight, until it does nothing more.
  virtual void react() {}

  /// Whether a held call could be made again after a crash, with nobody asked. If so, it may begin in the
  /// commit that approves it.
  virtual bool can_repeat(std::string_view /*call_id*/) const { return false; }

  /// The run is being ended from outside, or by an error: emit whatever leaves its record whole. Its tasks
  /// have been cancelled. Returns members to add to the run's result.
  virtual Json close(std::string_view reason) = 0;
};

/// Makes the machine for a run of this agent.
using MakeMachine = std::function<std::unique_ptr<Machine>(RunCore& run, std::string_view agent_id)>;

}  // namespace helix::actors
