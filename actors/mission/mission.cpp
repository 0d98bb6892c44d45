#include "actors/agent/models.hpp"
#include "actors/mission/admission.hpp"
#include "actors/mission/prompts.hpp"
#include "actors/mission/report.hpp"
#include "actors/mission/stages.hpp"
#include "actors/placement/needs.hpp"
#include "actors/run/allowance.hpp"
#include "actors/run/budget.hpp"
#include "clients/http/loop.hpp"
#include "config/settings.hpp"

namespace helix::actors {
namespace {

CallSize size_of_question(const Question& question) {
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
    dismiss_crew();
    run_.end(RunState::complete,
             to_json(result_of(state_, account_of(tree.rows(), run_.record()).spent_usd)));
  });
}

Json Mission::close(std::string_view reason) {
  dismiss_crew();
  // What is still set aside counts as spent.
  const Account account = account_of(run_.transaction().batch(), run_.record());
  MissionState ended = state_;
  ended.stopped = fmt::format("the mission was stopped ({})", reason);
  return to_json(result_of(ended, account.spent_usd + account.reserved_usd));
}

void Mission::dismiss_crew() {
  run_.transaction().on_durable([crew = services().crew, run_id = state_.run_id] { crew->dismiss(run_id); });
}

Site Mission::site() const {
  Site site{state_.run_id, state_.inputs};
  if (state_.survey) {
    site.grants = mission_grants(*services().settings->config(), state_.survey->root, state_.inputs);
    site.origin = state_.survey->origin;
    site.root = state_.survey->root;
    site.subfolder = state_.survey->subfolder;
    site.base = state_.survey->base;
    site.mirror = mirror_of(*state_.survey);
  }
  site.housed = state_.housed;
  if (state_.housed && state_.baseline) site.yardstick = digest_of(*state_.baseline);
  return site;
}

std::optional<Millis> Mission::time_left() const {
  if (!state_.deadline) return std::nullopt;
  return std::max(*state_.deadline - run_.now(), Millis(0));
}

void Mission::occupy(int lane, std::function<Cancel(Done<Json>)> work, Done<Json> then) {
  busy_.insert(lane);
  run_.start<Json>(std::move(work), [this, lane, then = std::move(then)](Result<Json> reply) {
    busy_.erase(lane);
    then(std::move(reply));
  });
}

void Mission::send(int lane, std::string_view name, Json job, std::optional<Millis> limit, Done<Json> then) {
  const Order order{site(), std::string(name), std::move(job)};
  const auto work = [&services = services(), lane, order, limit](const Done<Json>& done) -> Cancel {
    Cancel halt = [crew = services.crew, run_id = order.site.run_id, lane] { crew->halt(run_id, lane); };
    // A halt that overtook its job would stop nothing.
    constexpr Millis kLeastLimit{10};
    const Cancel disarm = limit ? services.loop->after(std::max(*limit, kLeastLimit), halt) : Cancel();
    services.crew->send(lane, order, [disarm, done](Result<Json> reply) {
      if (disarm) disarm();
      done(std::move(reply));
    });
    return halt;
  };
  occupy(lane, work, std::move(then));
}

void Mission::ask(Question question, std::function<void(Answer)> then) {
  question.time_limit = std::min(question.time_limit, time_left().value_or(question.time_limit));
  question.replies_so_far += state_.questions_answered;
  run_.with_tree([this, question = std::move(question), then = std::move(then)](Tree& tree) mutable {
    const auto model = services().models->get(question.runner);
    const auto reserved =
        try_result([&] { return reserve_call(run_, tree, *model, size_of_question(question)); });
    if (!reserved.ok() || !reserved.value())
      return then({.problem = "too little of the budget is left to ask", .cost_usd = 0});
    const Allowance allowance = *reserved.value();
    question.max_output_tokens = allowance.max_output_tokens;
    question.reserved_usd = allowance.usd;
    run_.start<Answer>([crew = services().crew,
                        question](Done<Answer> done) { return crew->ask(question, std::move(done)); },
                       [this, then, allowance, name = model->traits().model](Result<Answer> outcome) {
                         Answer& answer = outcome.value();
                         const double claimed_usd = answer.cost_usd.value_or(allowance.usd.value_or(0));
                         answer.model = name;
                         answer.cost_usd = charge_for(run_, allowance, claimed_usd);
                         settle_call(run_, allowance, claimed_usd);
                         then(std::move(answer));
                       });
  });
}

const Excerpts* Mission::excerpts(int lane) {
  const std::string hints = hints_for(state_);
  const std::string key = state_.head + hints;
  if (excerpts_ && excerpts_->first == key) return &excerpts_->second;
  order(lane, ExcerptJob{state_.head, hints}, [this, key](Result<Excerpts> found) {
    excerpts_ = {key, found.value()};
  });
  return nullptr;
}

}  // namespace helix::actors
