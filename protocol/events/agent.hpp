#pragma once

/// The events of an agent's cycles and ticks.

#include "protocol/agent.hpp"
#include "protocol/event.hpp"
#include "protocol/model.hpp"

namespace helix {

struct MissingTool {
  std::string tool;
  std::string reason;

  HELIX_FIELDS(tool, reason)
};

/// What the run has and lacks, found before it spends anything.
struct PreflightChecked {
  static constexpr std::string_view kType = "preflight.checked";
  std::vector<std::string> tools;
  std::vector<MissingTool> missing;

  HELIX_FIELDS(tools, missing)
};

struct CycleStarted {
  static constexpr std::string_view kType = "cycle.started";
  std::string run_id;
  int cycle_number = 0;
  Budgets budget_snapshot;

  HELIX_FIELDS(ENVELOPE(run_id, cycle_number, budget_snapshot))
};

struct CycleEnded {
  static constexpr std::string_view kType = "cycle.ended";
  std::string run_id;
  int cycle_number = 0;
  std::int64_t tokens_used = 0;
  std::int64_t tool_calls_made = 0;
  std::string outcome;  ///< `slept`, `continue`, `completed`, `forced_sleep` or `stopped_mid_cycle`
  std::optional<std::string> reason;

  HELIX_FIELDS(ENVELOPE(run_id, cycle_number, tokens_used, tool_calls_made, outcome, reason))
};

struct ModelCalled {
  static constexpr std::string_view kType = "model.called";
  static constexpr bool kReadsBack = true;
  std::int64_t tick = 0;
  int attempt = 0;
  std::string model;
  std::optional<std::string> prefix;  ///< a digest of the system prompt and tools, when it is new

  HELIX_FIELDS(ENVELOPE(tick, attempt, model), prefix)
};

/// Text that is new since the attempt's last delta.
struct ModelDelta {
  static constexpr std::string_view kType = "model.delta";
  std::int64_t tick = 0;
  int attempt = 0;
  std::string text;

  HELIX_FIELDS(ENVELOPE(tick, attempt), text)
};

struct ModelReasoned {
  static constexpr std::string_view kType = "model.reasoned";
  static constexpr bool kReadsBack = true;
  std::int64_t tick = 0;
  int attempt = 0;
  std::string text;
  std::vector<ToolCall> tool_calls;
  Json native;
  bool cut_short = false;
  Usage usage;
  double cost_usd = 0;

  HELIX_FIELDS(ENVELOPE(tick, attempt), text, tool_calls, native, ENVELOPE(cut_short, usage, cost_usd))
};

struct ModelFailed {
  static constexpr std::string_view kType = "model.failed";
  std::int64_t tick = 0;
  int attempt = 0;
  std::string kind;
  std::string message;
  bool retryable = false;
  std::optional<Time> retry_at;

  HELIX_FIELDS(ENVELOPE(tick, attempt, kind), message, ENVELOPE(retryable, retry_at))
};

/// The oldest messages after the goal give way to a summary.
struct ContextCompacted {
  static constexpr std::string_view kType = "context.compacted";
  std::size_t dropped_messages = 0;
  std::size_t max_text_bytes = 0;  ///< longer results and arguments that remain are clipped
  std::string summary;

  HELIX_FIELDS(ENVELOPE(dropped_messages, max_text_bytes), summary)
};

/// A call, and what the gate decided.
struct ToolCalled {
  static constexpr std::string_view kType = "tool.called";
  static constexpr bool kReadsBack = true;
  std::int64_t tick = 0;
  int cycle_number = 0;
  std::string call_id;
  std::string tool_name;  ///< `unknown` if the model named no tool that exists
  Json args;
  Effect effect = Effect::read;
  Action action = Action::allow;
  std::string rule;
  std::optional<std::string> unchecked;  ///< why a part of the tool's schema could not be applied

  HELIX_FIELDS(ENVELOPE(tick, cycle_number, call_id, tool_name), args, ENVELOPE(effect, action, rule),
               unchecked)
};

/// An irreversible or approved call is about to be made.
struct ToolStarted {
  static constexpr std::string_view kType = "tool.started";
  std::int64_t tick = 0;
  std::string call_id;

  HELIX_FIELDS(ENVELOPE(tick, call_id))
};

struct ResultSummary {
  bool ok = false;
  std::string preview;

  HELIX_FIELDS(ok, preview)
};

struct ToolReturned {
  static constexpr std::string_view kType = "tool.returned";
  static constexpr bool kReadsBack = true;
  std::int64_t tick = 0;
  int cycle_number = 0;
  std::string call_id;
  std::string tool_name;
  bool ok = false;
  std::optional<int> error_code;
  ResultSummary result_summary;
  std::optional<std::string> result;  ///< what the model reads, when the preview is not all of it

  HELIX_FIELDS(ENVELOPE(tick, cycle_number, call_id, tool_name, ok, error_code), result_summary, result)
};

struct MemoryWritten {
  static constexpr std::string_view kType = "memory.written";
  std::string memory_id;
  std::string space;
  std::string key;

  HELIX_FIELDS(ENVELOPE(memory_id), RENAMED("namespace", space), key)
};

struct MessageSent {
  static constexpr std::string_view kType = "message.sent";
  std::string to_agent_id;
  std::string message_id;

  HELIX_FIELDS(ENVELOPE(to_agent_id, message_id))
};

struct MessageDelivered {
  static constexpr std::string_view kType = "message.delivered";
  std::string from_agent_id;
  std::string message_id;

  HELIX_FIELDS(ENVELOPE(from_agent_id, message_id))
};

struct PromptModified {
  static constexpr std::string_view kType = "prompt.modified";
  std::string diff;
  std::string reason;
  std::optional<std::string> approved_by;

  HELIX_FIELDS(diff, reason, ENVELOPE(approved_by))
};

/// What the approver of a change said, which AEP's `prompt.modified` has no place for.
struct PromptChangeCommented {
  static constexpr std::string_view kType = "prompt.change_commented";
  std::string pending_change_id;
  std::string by;
  std::string comment;

  HELIX_FIELDS(ENVELOPE(pending_change_id, by), comment)
};

struct PromptChangeQueued {
  static constexpr std::string_view kType = "prompt.change_queued";
  std::string pending_change_id;
  std::string diff;
  std::string reason;

  HELIX_FIELDS(ENVELOPE(pending_change_id), diff, reason)
};

struct PromptChangeRejected {
  static constexpr std::string_view kType = "prompt.change_rejected";
  std::string pending_change_id;
  std::string reason;
  std::string rejected_by;
  std::optional<std::string> comment;

  HELIX_FIELDS(ENVELOPE(pending_change_id), reason, ENVELOPE(rejected_by), comment)
};

}  // namespace helix
