#include "actors/agent/agent_loop.hpp"

#include "actors/agent/call_step.hpp"
#include "actors/agent/model_step.hpp"
#include "actors/run/budget.hpp"
#include "actors/tools/lifecycle_tools.hpp"

namespace helix::actors {
namespace {

class AgentLoop final : public Machine {
 public:
  AgentLoop(RunCore& run, const Toolbox& toolbox, Models& models)
      : run_(run), toolbox_(toolbox), models_(models), calls_(run, state_, toolbox) {}

  void apply(const Event& event) override {
    state_.apply(event);
    // A server that was down, or has new tools, gets another chance with each cycle.
    const bool cycle_ended = event.type() == CycleEnded::kType;
    if (event.type() == RunRedefined::kType || event.type() == RunWoken::kType ||
        (cycle_ended && toolbox_.has_sources_for(started()))) {
      prompt_is_stale_ = true;
    }
  }

  void step() override {
    if (state_.ending && state_.next_call() == nullptr) return obey_ending();
    if (prompt_is_stale_) return build_prompt();
    if (!state_.preflight_done)
      return run_.emit(PreflightChecked{prompt_->tools.names(), prompt_->tools.missing()});
    if (state_.next_call() != nullptr) return calls_.step(prompt_->tools);
    if (state_.guard.complaint())
      fail(ErrorKind::internal, "the agent is stuck: {}", *state_.guard.complaint());
    if (!state_.awaited_children.empty()) return run_.wait(Wait::subagents);
    if (!state_.cycle.open) return start_cycle();
    if (const auto limit = cycle_limit()) return end_cycle("forced_sleep", limit);
    ask_model(run_, models_, state_, *prompt_);
  }

  bool can_repeat(std::string_view call_id) const override {
    const auto call = std::ranges::find(state_.calls, call_id, &OpenCall::id);
    return call != state_.calls.end() && call->effect != Effect::external;
  }

  Json close(std::string_view reason) override {
    calls_.close();
    if (state_.cycle.open) end_cycle("stopped_mid_cycle", std::string(reason));
    return Json::empty_object();
  }

 private:
  const RunStarted& started() const { return run_.log().started(); }

  void build_prompt() {
    prompt_is_stale_ = false;
    const auto adopt = [this](Result<Toolset> tools) {
      const double budget_usd = started().budget_usd
                                    ? *started().budget_usd
                                    : account_of(run_.transaction().batch(), run_.record()).limit_usd;
      prompt_.emplace(run_.record(), run_.definition(), budget_usd, std::move(tools.value()));
    };
    if (!toolbox_.has_sources_for(started())) return adopt(toolbox_.assemble(started()));
    run_.start<Toolset>([this](Done<Toolset> done) { return toolbox_.resolve(started(), std::move(done)); },
                        adopt);
  }

  void start_cycle() {
    const Definition& definition = run_.definition();
    if (state_.cycle.number >= definition.ceilings.max_cycles) {
      fail(ErrorKind::ceiling_exceeded, "max_cycles of {} reached", definition.ceilings.max_cycles);
    }
    run_.emit(CycleStarted{run_.record().id, state_.cycle.number + 1, definition.budgets});
  }

  /// The per-cycle limit that has been reached, in the reference runtime's words.
  std::optional<std::string> cycle_limit() const {
    const Budgets& budgets = run_.definition().budgets;
    const auto& cycle = state_.cycle;
    if (state_.asking.attempts > 0) return std::nullopt;  // a tick is never split between cycles
    if (cycle.calls >= std::min<std::int64_t>(budgets.tool_calls_per_cycle,
                                              run_.definition().ceilings.max_tool_calls_per_cycle)) {
      return "max steps reached";
    }
    if (cycle.tokens >= budgets.tokens_per_cycle) return "max tokens per cycle reached";
    const auto worked = std::chrono::floor<std::chrono::seconds>(run_.now() - cycle.started_at);
    if (worked.count() >= budgets.seconds_per_cycle) return "max cycle duration reached";
    return std::nullopt;
  }

  void end_cycle(std::string outcome, std::optional<std::string> reason = {}) {
    const auto& cycle = state_.cycle;
    run_.emit(CycleEnded{run_.record().id, cycle.number, cycle.tokens, cycle.calls, std::move(outcome),
                         std::move(reason)});
  }

  /// What arrived while the model was deciding overrules a sleep; only a person's words overrule completion.
  void obey_ending() {
    const AgentState::Ending ending = *state_.ending;
    if (ending.tool == kSleepTool && !state_.has_news()) {
      end_cycle("slept");
      run_.wait(Wait::timer, from_json<SleepArguments>(ending.args).wake_time(ending.at));
    } else if (ending.tool == kCompleteTool && state_.said.empty()) {
      end_cycle("completed");
      run_.end(RunState::complete, result_of(from_json<CompleteArguments>(ending.args)));
    } else {
      end_cycle("continue");
    }
  }

  Json result_of(const CompleteArguments& given) const {
    const JsonDoc result(given.result);
    const std::string message = given.final_message.value_or(result.string(state_.reply_text));
    const Json common = json_object("final_message", message, "artifact_ids",
                                    given.artifact_ids.value_or(state_.artifact_ids));
    return given.result.is_null() ? common : merged(common, json_object("result", given.result));
  }

  RunCore& run_;
  const Toolbox& toolbox_;
  Models& models_;
  AgentState state_;
  CallStep calls_;
  std::optional<Prompt> prompt_;
  bool prompt_is_stale_ = true;
};

}  // namespace

std::unique_ptr<Machine> make_agent_loop(RunCore& run, const Toolbox& toolbox, Models& models) {
  return std::make_unique<AgentLoop>(run, toolbox, models);
}

}  // namespace helix::actors
