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

  void fields(auto&& f) {
    f("run_id", run_id, kEnvelope);
    f("agent_id", agent_id, kEnvelope);
    f("root_agent_id", root_agent_id, kEnvelope);
    f("ancestor_run_ids", ancestor_run_ids, kEnvelope);
    f("started_by", started_by, kEnvelope);
    f("budget_usd", budget_usd, kEnvelope);
    f("goal", goal);
    f("inputs", inputs);
    f("subject_ids", subject_ids);
    f("touched_subject_ids", touched_subject_ids);
    f("definition", definition);
    f("workspace", workspace);
    f("forked_from", forked_from, kEnvelope);
    f("rewound_by", rewound_by, kEnvelope);
  }
};

/// Ends the events that a fork copied from its source, each of which has `inherited: true`. The holds,
/// reservations and children that they left open are the source's, and the fork's clock and cost start here.
struct RunForked {
  static constexpr std::string_view kType = "run.forked";
  std::string source_run_id;
  std::string source_event_id;
  std::string by;
  std::vector<std::string> left_children;  ///< the agents of the source's children that had not ended

  void fields(auto&& f) {
    f("source_run_id", source_run_id, kEnvelope);
    f("source_event_id", source_event_id, kEnvelope);
    f("by", by, kEnvelope);
    f("left_children", left_children, kEnvelope);
  }
};

/// The journal may have lost the run's latest events. Its external calls are held from here on, since it may
/// have made any of them already.
struct RunRewound {
  static constexpr std::string_view kType = "run.rewound";
  std::string cause;

  void fields(auto&& f) { f("cause", cause, kEnvelope); }
};

/// A reviewer has found that the run is past all that it may have done before it was wound back.
struct RunReleased {
  static constexpr std::string_view kType = "run.released";
  std::string by;

  void fields(auto&& f) { f("by", by, kEnvelope); }
};

/// The run's agent was changed.
struct RunRedefined {
  static constexpr std::string_view kType = "run.redefined";
  std::optional<Definition> definition;

  void fields(auto&& f) { f("definition", definition); }
};

struct RunWaiting {
  static constexpr std::string_view kType = "run.waiting";
  Wait on = Wait::timer;
  std::optional<Time> until;
  std::optional<std::string> hold_id;

  void fields(auto&& f) {
    f("on", on, kEnvelope);
    f("until", until, kEnvelope);
    f("hold_id", hold_id, kEnvelope);
  }
};

struct RunWoken {
  static constexpr std::string_view kType = "run.woken";
  std::string by;  ///< `timer`, `hold`, `message`, `subagent`, `say` or `continue`

  void fields(auto&& f) { f("by", by, kEnvelope); }
};

/// Whether a descendant now waits for a person. A run that waits for it is not charged for that time.
struct DescendantWaits {
  static constexpr std::string_view kType = "subagent.waiting";
  bool for_person = false;

  void fields(auto&& f) { f("for_person", for_person, kEnvelope); }
};

struct RunPaused {
  static constexpr std::string_view kType = "run.paused";
  std::string by;

  void fields(auto&& f) { f("by", by, kEnvelope); }
};

struct RunResumed {
  static constexpr std::string_view kType = "run.resumed";
  std::string by;

  void fields(auto&& f) { f("by", by, kEnvelope); }
};

/// A person steered the run.
struct RunSaid {
  static constexpr std::string_view kType = "run.said";
  std::string by;
  std::string text;

  void fields(auto&& f) {
    f("by", by, kEnvelope);
    f("text", text);
  }
};

/// The run saw records of subjects that it is not tagged with.
struct RunTouched {
  static constexpr std::string_view kType = "run.touched";
  std::vector<std::string> subject_ids;

  void fields(auto&& f) { f("subject_ids", subject_ids); }
};

/// An erased subject's tag is taken off a run that other subjects share.
struct RunUntagged {
  static constexpr std::string_view kType = "run.untagged";
  std::string subject_id;

  void fields(auto&& f) { f("subject_id", subject_id); }
};

/// What ended a run against its will.
struct Fault {
  static constexpr std::string_view kType = "error";
  int code = 0;
  std::string symbol;
  std::string message;

  void fields(auto&& f) {
    f("code", code, kEnvelope);
    f("symbol", symbol, kEnvelope);
    f("message", message);
  }
};

struct RunEnded {
  static constexpr std::string_view kType = "run.ended";
  std::string run_id;
  std::string final_state;  ///< `completed`, `stopped` or `expired`
  RunState state = RunState::complete;
  double cost_usd = 0;
  Json result;

  void fields(auto&& f) {
    f("run_id", run_id, kEnvelope);
    f("final_state", final_state, kEnvelope);
    f("state", state, kEnvelope);
    f("cost_usd", cost_usd, kEnvelope);
    f("result", result);
  }
};

/// Money set aside before a call. The event's position names the reservation.
struct BudgetReserved {
  static constexpr std::string_view kType = "budget.reserved";
  static constexpr bool kReadsBack = true;
  double usd = 0;

  void fields(auto&& f) { f("usd", usd, kEnvelope); }
};

struct BudgetSettled {
  static constexpr std::string_view kType = "budget.settled";
  static constexpr bool kReadsBack = true;
  std::uint64_t reservation = 0;
  double cost_usd = 0;

  void fields(auto&& f) {
    f("reservation", reservation, kEnvelope);
    f("cost_usd", cost_usd, kEnvelope);
  }
};

/// A provider's figures for a call came to more than was set aside for it.
struct BudgetDisputed {
  static constexpr std::string_view kType = "budget.disputed";
  double claimed_usd = 0;
  double charged_usd = 0;

  void fields(auto&& f) {
    f("claimed_usd", claimed_usd, kEnvelope);
    f("charged_usd", charged_usd, kEnvelope);
  }
};

struct SubagentSpawned {
  static constexpr std::string_view kType = "subagent.spawned";
  std::string child_agent_id;
  std::string child_run_id;

  void fields(auto&& f) {
    f("child_agent_id", child_agent_id, kEnvelope);
    f("child_run_id", child_run_id, kEnvelope);
  }
};

struct SubagentEnded {
  static constexpr std::string_view kType = "subagent.ended";
  std::string child_agent_id;
  std::string child_run_id;
  RunState state = RunState::complete;
  double cost_usd = 0;
  Json result;

  void fields(auto&& f) {
    f("child_agent_id", child_agent_id, kEnvelope);
    f("child_run_id", child_run_id, kEnvelope);
    f("state", state, kEnvelope);
    f("cost_usd", cost_usd, kEnvelope);
    f("result", result);
  }
};

/// A message is in the inbox of the run's agent.
struct MessageArrived {
  static constexpr std::string_view kType = "message.arrived";
  std::string message_id;

  void fields(auto&& f) { f("message_id", message_id, kEnvelope); }
};

struct ArtifactCreated {
  static constexpr std::string_view kType = "artifact.created";
  std::string artifact_id;
  std::string name;
  std::string mime_type;
  std::size_t size_bytes = 0;

  void fields(auto&& f) {
    f("artifact_id", artifact_id, kEnvelope);
    f("name", name);
    f("mime_type", mime_type);
    f("size_bytes", size_bytes, kEnvelope);
  }
};

/// Names the events of this stream whose content was erased.
struct ContentErased {
  static constexpr std::string_view kType = "content.erased";
  std::string erasure_id;
  std::vector<std::uint64_t> blanked;  ///< first and last positions of each range, in turn
  std::string signature;               ///< the node's, over the stream, its head and the two fields above

  void fields(auto&& f) {
    f("erasure_id", erasure_id, kEnvelope);
    f("blanked", blanked, kEnvelope);
    f("signature", signature, kEnvelope);
  }
};

}  // namespace helix
