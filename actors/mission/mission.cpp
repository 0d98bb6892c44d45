#include "actors/mission/mission.hpp"

#include "actors/bid/bid.hpp"
#include "actors/executor/repositories.hpp"
#include "actors/mission/prompts.hpp"
#include "actors/mission/report.hpp"
#include "actors/placement/needs.hpp"
#include "actors/run/budget.hpp"
#include "actors/tools/catalog.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors {
namespace {

CallSize size_of_question(const ModelQuestion& question) {
  return {0, question.shared.size() + question.prompt.size() + to_json(question.tool).text().size(),
          question.max_output_tokens, question.replies_so_far};
}

}  // namespace

void Mission::step() {
  if (const auto& holds = run_.log().pending_holds(); !holds.empty()) {
    return run_.wait(Wait::hold, std::nullopt, holds.begin()->first);
  }
  if (step_opening(*this) || step_attempts(*this)) return;
  if (std::ranges::any_of(state_.attempts, &Attempt::waits_for_child)) return run_.wait(Wait::subagents);
  if (state_.inputs.change ? step_check(*this)
                           : !state_.stopped && (step_planning(*this) || step_phase(*this)))
    return;
  if (!step_closing(*this) && !step_publishing(*this)) finish();
}

void Mission::react() { step_attempts(*this); }

void Mission::finish() {
  run_.with_tree([this](Tree& tree) {
    run_.transaction().send(executors_, DismissLanes{state_.run_id});
    run_.end(RunState::complete,
             to_json(result_of(state_, account_of(tree.rows(), run_.record()).spent_usd)));
  });
}

Json Mission::close(std::string_view reason) {
  run_.transaction().send(executors_, DismissLanes{state_.run_id});
  // What is still set aside counts as spent.
  const Account account = account_of(run_.transaction().batch(), run_.record());
  MissionState ended = state_;
  ended.stopped = fmt::format("the mission was stopped ({})", reason);
  return to_json(result_of(ended, account.spent_usd + account.reserved_usd));
}

MissionContext Mission::context() const {
  MissionContext context{state_.run_id, state_.inputs};
  if (state_.survey) {
    const auto listed = listed_grants(*run_.transaction().config(), state_.survey->root, state_.inputs.repo);
    context.grants = mission_grants(listed.value_or(Grants{}), state_.inputs.key);
    context.origin = state_.survey->origin;
    context.root = state_.survey->root;
    context.subfolder = state_.survey->subfolder;
    context.base = state_.survey->base;
    context.mirror = mirror_of(*state_.survey);
  }
  context.ties = state_.ties;
  if (state_.ties && state_.baseline) context.home_baseline = digest_of(*state_.baseline);
  return context;
}

std::optional<Millis> Mission::time_left() const {
  if (!state_.deadline) return std::nullopt;
  return std::max(*state_.deadline - run_.now(), Millis(0));
}

template <class Request>
void Mission::ask(Request request, std::function<void(typename Request::Reply)> then) {
  using Reply = typename Request::Reply;
  ModelQuestion& asked = request.question;
  asked.time_limit = std::min(asked.time_limit, time_left().value_or(asked.time_limit));
  asked.replies_so_far += state_.questions_answered;
  run_.with_tree([this, request = std::move(request), then = std::move(then)](Tree& tree) mutable {
    ModelQuestion& question = request.question;
    const auto model = models_.get(question.runner);
    const auto reserved =
        try_result([&] { return reserve_call(run_, tree, *model, size_of_question(question)); });
    if (!reserved.ok() || !reserved.value())
      return then({unanswered(request, "too little of the budget is left to ask")});
    const Allowance allowance = *reserved.value();
    question.max_output_tokens = allowance.max_output_tokens;
    question.reserved_usd = allowance.usd;
    run_.start<Reply>([this, model, request](
                          Done<Reply> done) { return ask_model(system_, model, request, std::move(done)); },
                      [this, then, allowance, model](Result<Reply> outcome) {
                        Reply& answer = outcome.value();
                        const double claimed_usd = answer.claimed_usd.value_or(allowance.usd.value_or(0));
                        answer.event.model = model->traits().model;
                        answer.event.cost_usd = charge_for(run_, allowance, claimed_usd);
                        settle_call(run_, allowance, claimed_usd);
                        then(std::move(answer));
                      });
  });
}

template void Mission::ask(MakeBid, std::function<void(MakeBid::Reply)>);
template void Mission::ask(DraftPlan, std::function<void(DraftPlan::Reply)>);

const Excerpts* Mission::excerpts(int lane) {
  const std::string hints = hints_for(state_);
  const std::string key = state_.head + hints;
  if (excerpts_ && excerpts_->first == key) return &excerpts_->second;
  start_job(lane, ExcerptJob{state_.head, hints}, [this, key](Result<Excerpts> found) {
    excerpts_ = {key, found.value()};
  });
  return nullptr;
}

Ruling ruling_on(const Mission& mission, std::string_view tool_name, const Json& args) {
  const auto config = mission.run().transaction().config();
  return judge({.configured = config->policy, .root_agent_id = kMissionAgent}, *own_tool(tool_name), args);
}

void hold_for_review(Mission& mission, HoldQueued hold) {
  const Ruling ruling = ruling_on(mission, hold.tool_name, hold.args);
  hold.reviewer = ruling.reviewer;
  if (hold.reason.empty()) hold.reason = ruling.reason;
  if (ruling.expires) hold.expires_at = mission.run().now() + *ruling.expires;
  mission.run().queue_hold(std::move(hold));
}

bool needs_another_reviewer(const Ruling& ruling, const HoldDecided& decision) {
  return ruling.action == Action::hold && ruling.reviewer != decision.reviewer;
}

std::string refusal_of(std::string_view subject, const HoldDecided& decision) {
  if (!decision.decided_by) return fmt::format("{} was not approved in time", subject);
  return fmt::format("{} was rejected by {}{}", subject, *decision.decided_by,
                     decision.comment ? ": " + one_line(*decision.comment) : "");
}

}  // namespace helix::actors
