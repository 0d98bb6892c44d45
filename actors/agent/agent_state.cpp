#include "actors/agent/agent_state.hpp"

#include <fmt/core.h>
#include <boost/container_hash/hash.hpp>

#include "actors/tools/lifecycle_tools.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors {
namespace {

constexpr std::size_t kMaxChildResultBytes = 30'000;

void mix(std::size_t& fingerprint, std::string_view text) {
  boost::hash_combine(fingerprint, std::hash<std::string_view>{}(text));
}

}  // namespace

void AgentState::apply(const Event& event) {
  if (!apply_model(event) && !apply_call(event)) apply_outside(event);
}

bool AgentState::apply_model(const Event& event) {
  if (const auto called = event.as<ModelCalled>()) {
    if (called->prefix && std::exchange(prefix, *called->prefix) != prefix) conversation.drop_native();
    tell_news();
    asking = {called->attempt, asking.failures, true};
  } else if (auto reply = event.as<ModelReasoned>()) {
    take_reply(std::move(*reply), event.time());
  } else if (auto failure = event.as<ModelFailed>()) {
    if (failure->kind == kNativeRefused) conversation.drop_native();
    if (failure->kind == "context_overflow") overflow_bytes = conversation.bytes();
    if (failure->kind != kInterrupted && failure->kind != "rate_limited") ++asking.failures;
    asking.in_flight = false;
    asking.failure = std::move(failure);
  } else if (const auto compaction = event.as<ContextCompacted>()) {
    conversation.compact(*compaction);
    counted_tokens = 0;
    counted_bytes = 0;
    asking.failure.reset();
  } else if (event.type() == BudgetDisputed::kType) {
    has_dispute = true;
  } else {
    return false;
  }
  return true;
}

void AgentState::tell_news() {
  if (!std::exchange(unannounced_messages, {}).empty())
    news.emplace_back("You have new messages: call inbox_read.");
  for (std::string& text : std::exchange(news, {})) conversation.add({Role::user, std::move(text)});
  for (std::string& text : std::exchange(said, {})) conversation.add_instruction(std::move(text));
}

void AgentState::take_reply(ModelReasoned reply, Time time) {
  asking = {};
  tick = reply.tick;
  cycle.tokens += reply.usage.prompt_tokens() + reply.usage.output_tokens;
  counted_tokens = reply.usage.prompt_tokens();
  counted_bytes = counted_tokens > 0 ? conversation.bytes() : 0;
  counted_prefix = prefix;
  reply_text = reply.text;
  calls.clear();
  calls_returned = 0;
  calls_before_tick = cycle.calls;
  tick_fingerprint_ = 0;
  tick_outcome_ = StuckGuard::Outcome::failed;
  for (const ToolCall& call : reply.tool_calls) {
    calls.push_back(
        {.id = fmt::format("call_{}_{}", tick, calls.size() + 1), .asked = call, .args = call.arguments});
  }
  const bool blank = trim(reply.text).empty();
  if (!blank || !calls.empty()) {
    conversation.add(
        {Role::assistant, std::move(reply.text), std::move(reply.tool_calls), std::move(reply.native)});
  }
  if (!calls.empty()) return;
  if (blank || reply.cut_short) {
    news.emplace_back(reply.cut_short ? "Your reply was cut off at the output limit. Go on, more briefly."
                                      : "Your reply was empty. Call a tool, or give your final answer.");
    guard.note(0, StuckGuard::Outcome::failed);
  } else {
    ending = {std::string(kCompleteTool), json_object("final_message", reply_text), time};
  }
}

OpenCall& AgentState::call_named(std::string_view id) {
  const auto call = std::find_if(calls.begin() + static_cast<std::ptrdiff_t>(calls_returned), calls.end(),
                                 [id](const OpenCall& each) { return each.id == id; });
  if (call == calls.end()) fail(ErrorKind::internal, "the journal names {}, which is not an open call", id);
  return *call;
}

bool AgentState::apply_call(const Event& event) {
  using enum OpenCall::Stage;
  if (auto called = event.as<ToolCalled>()) {
    OpenCall& call = call_named(called->call_id);
    call.stage = gated;
    // In a fork, a call may pass the gate a second time.
    const bool first = std::exchange(call.tool_name, std::move(called->tool_name)).empty();
    call.effect = called->effect;
    if (first && called->rule != kRuleCeiling && called->rule != kRuleCycleEnded) ++cycle.calls;
  } else if (auto hold = event.as<HoldQueued>()) {
    OpenCall& call = call_named(hold->call_id);
    call.stage = held;
    call.hold = std::move(hold);
  } else if (auto decision = event.as<HoldDecided>()) {
    OpenCall& call = call_named(decision->call_id);
    call.stage = decided;
    call.edited = call.edited || decision->args != call.args;
    call.args = decision->args;
    call.decision = std::move(decision);
  } else if (const auto start = event.as<ToolStarted>()) {
    call_named(start->call_id).stage = started;
  } else if (auto result = event.as<ToolReturned>()) {
    take_result(std::move(*result), event);
  } else if (event.type() == RunRewound::kType) {
    // What was allowed or approved may have been started.
    for (OpenCall& call : std::span(calls).subspan(calls_returned)) {
      const bool approved = call.stage == decided && call.decision->decision == Decision::approve;
      if ((approved || call.stage == gated) && call.effect == Effect::external) call.stage = started;
    }
  } else {
    return false;
  }
  return true;
}

void AgentState::take_result(ToolReturned result, const Event& event) {
  OpenCall& call = call_named(result.call_id);
  call.stage = OpenCall::Stage::returned;
  ++calls_returned;
  std::string text = std::move(result.result).value_or(std::move(result.result_summary.preview));
  if (result.ok && ends_cycle(call.tool_name)) ending = {call.tool_name, call.args, event.time()};

  mix(tick_fingerprint_, call.asked.name);
  mix(tick_fingerprint_, call.asked.arguments.text());
  mix(tick_fingerprint_, text);
  if (result.ok) {
    const bool only_read = call.effect == Effect::read && !ends_cycle(call.tool_name);
    tick_outcome_ =
        std::max(tick_outcome_, only_read ? StuckGuard::Outcome::only_read : StuckGuard::Outcome::acted);
  }
  if (next_call() == nullptr) guard.note(tick_fingerprint_, tick_outcome_);
  conversation.add({.role = Role::tool, .text = std::move(text), .is_error = !result.ok});
}

void AgentState::take_fork(const RunForked& fork, Time time) {
  for (OpenCall& call : std::span(calls).subspan(calls_returned)) {
    // A refusal or an answer stands. Leave to make a call was given to the source alone.
    const bool settled = call.stage == OpenCall::Stage::decided &&
                         (call.decision->decision != Decision::approve || call.tool_name == kAskTool);
    if (settled) continue;
    call.stage = OpenCall::Stage::asked;
    call.hold.reset();
    call.decision.reset();
  }
  asking = {asking.attempts};
  guard = {};
  cycle.started_at = waiting_since_ = time;
  awaited_children.clear();
  for (const std::string& child : fork.left_children) {
    news.push_back(fmt::format(
        "This run is a fork. Subagent {} stays with the original and will not report here; start another if "
        "you need its work.",
        child));
  }
}

void AgentState::apply_outside(const Event& event) {
  if (event.type() == RunStarted::kType) {
    const JsonView inputs = event.payload()["inputs"];
    conversation.add(
        {Role::user, event.payload()["goal"].string() +
                         (inputs.members().empty() ? "" : "\n\nInputs: " + inputs.json().text())});
  } else if (const auto fork = event.as<RunForked>()) {
    take_fork(*fork, event.time());
  } else if (event.type() == PreflightChecked::kType) {
    preflight_done = true;
  } else if (const auto opened = event.as<CycleStarted>()) {
    cycle = {opened->cycle_number, true, event.time()};
  } else if (event.type() == CycleEnded::kType) {
    cycle.open = false;
    if (ending && ending->tool == kSleepTool) awaited_children.clear();
    ending.reset();
  } else if (event.type() == RunWaiting::kType) {
    waiting_since_ = event.time();
  } else if (const auto woken = event.as<RunWoken>()) {
    cycle.started_at += event.time() - waiting_since_;
    asking.failure.reset();
    if (woken->by == "continue") awaited_children.clear();
    if (!cycle.open) news.push_back(fmt::format("You wake at {}.", format_time(event.time())));
  } else if (auto words = event.as<RunSaid>()) {
    said.push_back(std::move(words->text));
    awaited_children.clear();
  } else if (const auto spawned = event.as<SubagentSpawned>()) {
    awaited_children.insert(spawned->child_run_id);
  } else if (const auto ended = event.as<SubagentEnded>()) {
    awaited_children.erase(ended->child_run_id);
    news.push_back(fmt::format("Subagent {} has ended, {}: {}", ended->child_agent_id, name_of(ended->state),
                               clip_middle(ended->result.text(), kMaxChildResultBytes)));
  } else if (const auto arrived = event.as<MessageArrived>()) {
    if (read_messages_.erase(arrived->message_id) > 0) return;
    unannounced_messages.insert(arrived->message_id);
    awaited_children.clear();
  } else if (const auto delivered = event.as<MessageDelivered>()) {
    if (unannounced_messages.erase(delivered->message_id) == 0) read_messages_.insert(delivered->message_id);
  } else if (const auto artifact = event.as<ArtifactCreated>()) {
    artifact_ids.push_back(artifact->artifact_id);
  }
}

void StuckGuard::note(std::size_t fingerprint, Outcome outcome) {
  constexpr int kMaxSameFailures = 5;
  constexpr int kMaxFailedTicks = 25;
  constexpr int kMaxSameReads = 25;

  same_reads_ = outcome != Outcome::only_read ? 0 : fingerprint == last_read_ ? same_reads_ + 1 : 1;
  last_read_ = fingerprint;
  if (same_reads_ >= kMaxSameReads) {
    complaint_ = fmt::format("it repeated the same call, with the same result, {} times", same_reads_);
  }
  if (outcome != Outcome::failed) {
    failures_.clear();
    failed_ticks_ = 0;
  } else if (++failures_[fingerprint] >= kMaxSameFailures) {
    complaint_ = fmt::format("it repeated the same failing step {} times", kMaxSameFailures);
  } else if (++failed_ticks_ >= kMaxFailedTicks) {
    complaint_ = fmt::format("its last {} steps all failed", failed_ticks_);
  }
}

}  // namespace helix::actors
