#include "actors/agent/call_step.hpp"

#include "actors/run/artifacts.hpp"
#include "actors/tools/built_in.hpp"
#include "actors/tools/lifecycle_tools.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors {
namespace {

constexpr std::size_t kPreviewBytes = 500;
constexpr std::size_t kMaxResultBytes = 40'000;
/// An edit is checked against a larger schema only as the call is made.
constexpr std::size_t kMaxHeldSchemaBytes = 64 << 10;
/// Stands in an envelope, which erasure keeps, for a name that the model made up.
const std::string kUnknownTool = "unknown";

using Stage = OpenCall::Stage;

std::string with_comment(std::string text, const HoldDecided& decision) {
  return decision.comment ? fmt::format("{} Comment: {}", text, *decision.comment) : std::move(text);
}

/// What the model is told of a call that its reviewer did not release.
std::string outcome_of(const HoldDecided& decision) {
  const std::string by = decision.decided_by.value_or("");
  const std::string_view effect = decision.reason == kOutcomeUnknown
                                      ? "Its one attempt may or may not have had its effect."
                                      : "It was not made.";
  if (decision.decision == Decision::expire)
    return fmt::format("Nobody reviewed this call in time. {}", effect);
  if (decision.decision == Decision::mark_done)
    return with_comment(fmt::format("{} confirms that this call took effect.", by), decision);
  return with_comment(fmt::format("{} rejected this call. {}", by, effect), decision);
}

}  // namespace

void CallStep::step(const Toolset& tools) {
  const OpenCall& call = *state_.next_call();
  switch (call.stage) {
    case Stage::asked:
      return admit(call, tools);
    case Stage::held:
      hold_later_calls(tools);
      return run_.wait(Wait::hold, {}, call.hold->hold_id);
    case Stage::decided:
      if (call.decision->decision != Decision::approve) {
        return answer(call, call.decision->decision == Decision::mark_done, outcome_of(*call.decision));
      }
      if (call.tool_name == kAskTool)
        return answer(call, true, call.decision->comment.value_or("Approved, with no further answer."));
      break;
    case Stage::started:
      if (call.effect == Effect::external)
        return hold_again(
            call, std::string(kOutcomeUnknown),
            run_.log().rewound_by() ? state_.reply_text : "The server stopped during the call.");
      break;
    case Stage::gated:
    case Stage::returned:
      break;
  }
  carry_out(call, tools);
}

bool CallStep::over_ceiling(const OpenCall& call) const {
  return state_.calls_before_tick + (&call - state_.calls.data()) >=
         run_.definition().ceilings.max_tool_calls_per_cycle;
}

bool CallStep::could_carry_data_out(const Tool& tool, const Json& args) const {
  const Run& run = run_.record();
  if (tool.info().name != kFetchTool || (run.subject_ids.empty() && run.touched_subject_ids.empty()))
    return false;
  const std::string url = JsonDoc(args)["url"].string();
  // A subagent's goal and directives are a model's words.
  const auto has_url = [&](const std::string& text) { return text.find(url) != std::string::npos; };
  const bool was_given =
      run.ancestor_run_ids.empty() && (has_url(run.goal) || has_url(run.metadata.text()) ||
                                       has_url(run_.definition().constitution.immutable_directives) ||
                                       has_url(run_.definition().constitution.mutable_prompt));
  return !was_given && !state_.conversation.came_from_outside(url);
}

Ruling CallStep::ruling_on(const Tool& tool, const Json& args, const Toolset& tools) const {
  const auto config = run_.transaction().config();
  const AgentOptions options = AgentOptions::of(run_.definition());
  Ruling ruling =
      judge({config->policy, options.policy, run_.record().root_agent_id, &tools.listed()}, tool, args);
  if (ruling.rule == "default" && could_carry_data_out(tool, args)) {
    ruling.action = Action::hold;
    ruling.reason = "this run holds a subject's data, which a URL that the model wrote could carry out";
  }
  if (tool.info().name == kAskTool && ruling.action == Action::allow) {
    ruling.action = Action::hold;
    ruling.reason = "question";
  }
  // No comparison of arguments can tell a repeat from a new call, since a model may reword it.
  if (const auto& source = run_.record().forked_from;
      source && ruling.effect == Effect::external && ruling.action == Action::allow) {
    ruling.action = Action::hold;
    ruling.rule = "fork";
    ruling.reason = fmt::format("this is a fork, and {} may already have done this", *source);
  }
  if (run_.log().rewound_by() && ruling.effect == Effect::external && ruling.action != Action::deny) {
    if (std::exchange(ruling.action, Action::hold) == Action::allow) ruling.rule = "rewound";
    ruling.reason = kOutcomeUnknown;
  }
  return ruling;
}

void CallStep::admit(const OpenCall& call, const Toolset& tools) {
  const auto tool = tools.find(call.asked.name);
  const auto known = tool ? tool : toolbox_.built_in(call.asked.name);
  const std::string& name = known ? known->info().name : kUnknownTool;
  if (state_.ending) {
    return refuse(call, name, kRuleCycleEnded,
                  {ErrorKind::lifecycle_conflict, "an earlier call of this reply ended the cycle"});
  }
  if (over_ceiling(call)) {
    return refuse(call, name, kRuleCeiling,
                  make_error(ErrorKind::ceiling_exceeded, "max_tool_calls_per_cycle of {} reached",
                             run_.definition().ceilings.max_tool_calls_per_cycle));
  }
  if (!tool) {
    const auto lack = std::ranges::find(tools.missing(), name, &MissingTool::tool);
    return refuse(call, name, "toolset",
                  make_error(ErrorKind::not_found, "you have no tool \"{}\"{}", clip(call.asked.name, 200),
                             lack == tools.missing().end() ? "" : ": " + lack->reason));
  }
  if (call.asked.fault)
    return refuse(call, name, "arguments", {ErrorKind::invalid_params, *call.asked.fault});
  const auto judged = try_result([&] { return ruling_on(*tool, call.args, tools); });
  if (!judged.ok()) return refuse(call, name, "arguments", judged.error());

  const Ruling& ruling = judged.value();
  announce(call, name, ruling);
  if (ruling.action == Action::deny)
    return answer(call, make_error(ErrorKind::authz_denied, "denied by policy: {}", ruling.reason));
  if (ruling.action == Action::hold) return hold(call, *tool, ruling);
  // An outside tool starts once this turn is on disk. A tree tool would share the turn, and so waits for the
  // next.
  if (dynamic_cast<const TreeTool*>(tool.get()) != nullptr) run_.next_turn();
}

/// Reviewers see all of a tick's held calls at once, though the calls are still made in order.
void CallStep::hold_later_calls(const Toolset& tools) {
  for (const OpenCall& call : std::span(state_.calls).subspan(state_.calls_returned)) {
    const auto tool = tools.find(call.asked.name);
    if (over_ceiling(call) || (tool && ends_cycle(tool->info().name))) return;
    if (call.stage != Stage::asked || !tool || call.asked.fault) continue;
    const auto judged = try_result([&] { return ruling_on(*tool, call.args, tools); });
    if (!judged.ok() || judged.value().action != Action::hold) continue;
    announce(call, tool->info().name, judged.value());
    hold(call, *tool, judged.value());
  }
}

void CallStep::carry_out(const OpenCall& call, const Toolset& tools) {
  const auto tool = tools.find(call.tool_name);
  if (!tool)
    return answer(call, make_error(ErrorKind::not_found,
                                   "{} is no longer available, so the call was not made", call.tool_name));
  if (call.stage == Stage::decided) {
    // The arguments may have been edited, and the policy may have changed while the call waited.
    const auto judged = try_result([&] { return ruling_on(*tool, call.args, tools); });
    if (!judged.ok()) return answer(call, judged.error());
    if (judged.value().action == Action::deny)
      return answer(call, make_error(ErrorKind::authz_denied, "denied by policy: {}", judged.value().reason));
    // An edit must not take the call past the reviewer whom policy names for the new arguments.
    if (call.edited && judged.value().action == Action::hold &&
        judged.value().reviewer != call.hold->reviewer) {
      announce(call, call.tool_name, judged.value());
      return hold(call, *tool, judged.value());
    }
  }
  if (auto outside = std::dynamic_pointer_cast<const OutsideTool>(tool)) return start_outside(call, outside);
  run_.with_tree([this, &call, tool = std::static_pointer_cast<const TreeTool>(tool)](Tree& tree) {
    auto result = try_result([&] { return tool->run(run_, tree, JsonDoc(call.args)); });
    result.ok() ? answer(call, true, result.value().text()) : answer(call, result.error());
  });
}

void CallStep::start_outside(const OpenCall& call, const std::shared_ptr<const OutsideTool>& tool) {
  const bool external = call.effect == Effect::external;
  if (external || call.stage == Stage::decided) run_.emit(ToolStarted{state_.tick, call.id});

  run_.start<ToolResult>(
      [this, &call, tool](Done<ToolResult> done) {
        const Json resume = call.hold ? call.hold->resume : Json{};
        return tool->call({run_.holder(), run_.record(), run_.log().started(), call.id, call.args, resume},
                          std::move(done));
      },
      [this, &call, tool](Result<ToolResult> outcome) { take_outcome(call, std::move(outcome)); });
  if (external) run_.mark_external();
}

void CallStep::take_outcome(const OpenCall& call, Result<ToolResult> outcome) {
  using Status = ToolResult::Status;
  if (!outcome.ok()) return answer(call, outcome.error());
  ToolResult& result = outcome.value();
  run_.touch(result.subject_ids);
  if (result.status == Status::suspended) {
    return hold_again(call, std::move(result.suspension_reason), std::move(result.text),
                      std::move(result.resume));
  }
  if (result.status == Status::unknown && call.effect == Effect::external) {
    return hold_again(call, std::string(kOutcomeUnknown), std::move(result.text));
  }
  answer(call, result.status == Status::ok, storage::mask_url_credentials(result.text));
}

void CallStep::announce(const OpenCall& call, const std::string& tool_name, const Ruling& ruling) {
  run_.emit(ToolCalled{state_.tick, state_.cycle.number, call.id, tool_name, call.args, ruling.effect,
                       ruling.action, ruling.rule, ruling.unchecked});
}

void CallStep::hold(const OpenCall& call, const Tool& tool, const Ruling& ruling) {
  HoldQueued hold{{}, call.id, call.tool_name, call.args, ruling.reviewer, ruling.reason, state_.reply_text};
  if (ruling.expires) hold.expires_at = run_.now() + *ruling.expires;
  hold.tick = state_.tick;
  if (!tool.info().is_own() && tool.info().parameters.text().size() <= kMaxHeldSchemaBytes)
    hold.schema = tool.info().parameters;
  run_.queue_hold(std::move(hold));
}

void CallStep::hold_again(const OpenCall& call, std::string reason, std::string note, Json resume) {
  run_.queue_hold({.call_id = call.id,
                   .tool_name = call.tool_name,
                   .args = call.args,
                   .reviewer = call.hold ? call.hold->reviewer : std::string(kOwner),
                   .reason = std::move(reason),
                   .note = std::move(note),
                   .tick = state_.tick,
                   .resume = std::move(resume),
                   .schema = call.hold ? call.hold->schema : Json{}});
}

void CallStep::refuse(const OpenCall& call, const std::string& tool_name, std::string_view rule,
                      const Error& error) {
  announce(call, tool_name, {.action = Action::deny, .rule = std::string(rule)});
  answer(call, error);
}

void CallStep::answer(const OpenCall& call, const Error& error) {
  answer(call, false, fmt::format("{}: {}", symbol(error.kind()), error.what()), error.kind());
}

void CallStep::answer(const OpenCall& call, bool ok, std::string text, std::optional<ErrorKind> code) {
  // Before any cut, which could leave half a secret.
  text = run_.transaction().secrets().mask(std::string_view(text), run_.record().root_agent_id);
  if (text.size() > kMaxResultBytes) {
    auto shown = clip_middle(text, kMaxResultBytes * 3 / 4);
    auto whole = text.substr(0, kMaxArtifactBytes);
    return run_.with_tree(
        [this, &call, ok, shown = std::move(shown), whole = std::move(whole), code](Tree& tree) {
          const Artifact kept = save_artifact(run_, tree, call.id + ".txt", "text/plain; charset=utf-8",
                                              whole, json_object("call_id", call.id));
          answer(call, ok, fmt::format("{}\n[The whole result is in artifact {}.]", shown, kept.id), code);
        });
  }
  if (call.decision && call.decision->decision == Decision::approve && call.tool_name != kAskTool) {
    if (call.edited)
      text += fmt::format("\nThe reviewer changed the arguments to: {}", clip_middle(call.args.text(), 4000));
    if (call.decision->comment)
      text += "\nThe reviewer's comment: " + clip_middle(*call.decision->comment, 4000);
  }
  const bool control = ok && ends_cycle(call.tool_name);
  ToolReturned returned{state_.tick, state_.cycle.number, call.id, call.tool_name, ok};
  if (code) returned.error_code = aep_code(*code);
  returned.result_summary = {ok, control ? "cycle_end:" + call.tool_name.substr(call.tool_name.find('.') + 1)
                                         : clip(text, kPreviewBytes)};
  if (!control && returned.result_summary.preview != text) returned.result = std::move(text);
  run_.emit(returned);
}

void CallStep::close() {
  while (const OpenCall* call = state_.next_call()) {
    if (call->stage == Stage::asked) {
      const auto known = toolbox_.built_in(call->asked.name);
      announce(*call, known ? known->info().name : kUnknownTool,
               {.action = Action::deny, .rule = std::string(kRuleCycleEnded)});
      answer(*call, false, "The run ended before this call was made.");
      continue;
    }
    const bool in_doubt = call->stage == Stage::gated || call->stage == Stage::started ||
                          (call->hold && call->hold->reason == kOutcomeUnknown);
    if (call->stage == Stage::held)
      run_.decide_hold({call->hold->hold_id, Decision::expire, {}, "the run ended"}, std::nullopt);
    answer(*call, false,
           in_doubt ? "The run ended during this call, so its effect is unknown."
                    : "The run ended before this call was made.");
  }
}

}  // namespace helix::actors
