#pragma once

/// The events that any run has, whatever it does.

#include "protocol/agent.hpp"
#include "protocol/event.hpp"
#include "protocol/hold.hpp"
#include "protocol/run.hpp"

namespace helix {

struct RunStarted {
  static constexpr std::string_view kType = "run.started";
  std::string run_id;
  std::string agent_id;
  std::string root_agent_id;
  std::vector<std::string> ancestor_run_ids;
  std::string started_by;            ///< a key's name, `schedule`, or the parent run's id
  std::optional<double> budget_usd;  ///< a top run's, which its descendants share
  std::string goal;
  Json inputs = Json::empty_object();
  std::vector<std::string> subject_ids;
  std::vector<std::string> touched_subject_ids;
  std::optional<Definition> definition;
  Json workspace;                          ///< for a mission's sub-run: the worktree that its tools act on
  std::optional<std::string> forked_from;  ///< see `Run`
  std::optional<std::string> rewound_by;   ///< its parent's: see `RunRewound`

  HELIX_FIELDS(ENVELOPE(run_id, agent_id, root_agent_id, ancestor_run_ids, started_by, budget_usd), goal,
               inputs, subject_ids, touched_subject_ids, definition, workspace,
               ENVELOPE(forked_from, rewound_by))
};

/// Ends the events that a fork copied from its source, each of which has `inherited: true`. The holds,
/// reservations and children that they left open are the source's, and the fork's clock and cost start here.
struct RunForked {
  static constexpr std::string_view kType = "run.forked";
  std::string source_run_id;
  std::string source_event_id;
  std::string by;
  std::vector<std::string> left_children;  ///< the agents of the source's children that had not ended

  HELIX_FIELDS(ENVELOPE(source_run_id, source_event_id, by, left_children))
};

/// The journal may have lost the run's latest events. Its external calls are held from here on, since it may
/// have made any of them already.
struct RunRewound {
  static constexpr std::string_view kType = "run.rewound";
  std::string cause;

  HELIX_FIELDS(ENVELOPE(cause))
};

/// A reviewer has found that the run is past all that it may have done before it was wound back.
struct RunReleased {
  static constexpr std::string_view kType = "run.released";
  std::string by;

  HELIX_FIELDS(ENVELOPE(by))
};

/// The run's agent was changed.
struct RunRedefined {
  static constexpr std::string_view kType = "run.redefined";
  std::optional<Definition> definition;

  HELIX_FIELDS(definition)
};

struct RunWaiting {
  static constexpr std::string_view kType = "run.waiting";
  Wait on = Wait::timer;
  std::optional<Time> until;
  std::optional<std::string> hold_id;

  HELIX_FIELDS(ENVELOPE(on, until, hold_id))
};

struct RunWoken {
  static constexpr std::string_view kType = "run.woken";
  std::string by;  ///< `timer`, `hold`, `message`, `subagent`, `say` or `continue`

  HELIX_FIELDS(ENVELOPE(by))
};

/// Whether a descendant now waits for a person. A run that waits for it is not charged for that time.
struct DescendantWaits {
  static constexpr std::string_view kType = "subagent.waiting";
  bool for_person = false;

  HELIX_FIELDS(ENVELOPE(for_person))
};

struct RunPaused {
  static constexpr std::string_view kType = "run.paused";
  std::string by;

  HELIX_FIELDS(ENVELOPE(by))
};

struct RunResumed {
  static constexpr std::string_view kType = "run.resumed";
  std::string by;

  HELIX_FIELDS(ENVELOPE(by))
};

/// A person steered the run.
struct RunSaid {
  static constexpr std::string_view kType = "run.said";
  std::string by;
  std::string text;

  HELIX_FIELDS(ENVELOPE(by), text)
};

/// The run saw records of subjects that it is not tagged with.
struct RunTouched {
  static constexpr std::string_view kType = "run.touched";
  std::vector<std::string> subject_ids;

  HELIX_FIELDS(subject_ids)
};

/// An erased subject's tag is taken off a run that other subjects share.
struct RunUntagged {
  static constexpr std::string_view kType = "run.untagged";
  std::string subject_id;

  HELIX_FIELDS(subject_id)
};

/// What ended a run against its will.
struct Fault {
  static constexpr std::string_view kType = "error";
  int code = 0;
  std::string symbol;
  std::string message;

  HELIX_FIELDS(ENVELOPE(code, symbol), message)
};

struct RunEnded {
  static constexpr std::string_view kType = "run.ended";
  std::string run_id;
  std::string final_state;  ///< `completed`, `stopped` or `expired`
  RunState state = RunState::complete;
  double cost_usd = 0;
  Json result;

  HELIX_FIELDS(ENVELOPE(run_id, final_state, state, cost_usd), result)
};

/// Money set aside before a call. The event's position names the reservation.
struct BudgetReserved {
  static constexpr std::string_view kType = "budget.reserved";
  static constexpr bool kReadsBack = true;
  double usd = 0;

  HELIX_FIELDS(ENVELOPE(usd))
};

struct BudgetSettled {
  static constexpr std::string_view kType = "budget.settled";
  static constexpr bool kReadsBack = true;
  std::uint64_t reservation = 0;
  double cost_usd = 0;

  HELIX_FIELDS(ENVELOPE(reservation, cost_usd))
};

/// A provider's figures for a call came to more than was set aside for it.
struct BudgetDisputed {
  static constexpr std::string_view kType = "budget.disputed";
  double claimed_usd = 0;
  double charged_usd = 0;

  HELIX_FIELDS(ENVELOPE(claimed_usd, charged_usd))
};

struct SubagentSpawned {
  static constexpr std::string_view kType = "subagent.spawned";
  std::string child_agent_id;
  std::string child_run_id;

  HELIX_FIELDS(ENVELOPE(child_agent_id, child_run_id))
};

struct SubagentEnded {
  static constexpr std::string_view kType = "subagent.ended";
  std::string child_agent_id;
  std::string child_run_id;
  RunState state = RunState::complete;
  double cost_usd = 0;
  Json result;

  HELIX_FIELDS(ENVELOPE(child_agent_id, child_run_id, state, cost_usd), result)
};

/// A message is in the inbox of the run's agent.
struct MessageArrived {
  static constexpr std::string_view kType = "message.arrived";
  std::string message_id;

  HELIX_FIELDS(ENVELOPE(message_id))
};

struct ArtifactCreated {
  static constexpr std::string_view kType = "artifact.created";
  std::string artifact_id;
  std::string name;
  std::string mime_type;
  std::size_t size_bytes = 0;

  HELIX_FIELDS(ENVELOPE(artifact_id), name, mime_type, ENVELOPE(size_bytes))
};

/// Names the events of this stream whose content was erased.
struct ContentErased {
  static constexpr std::string_view kType = "content.erased";
  std::string erasure_id;
  std::vector<std::uint64_t> blanked;  ///< first and last positions of each range, in turn
  std::string signature;               ///< the node's, over the stream, its head and the two fields above

  HELIX_FIELDS(ENVELOPE(erasure_id, blanked, signature))
};

}  // namespace helix
