
#include "actors/mission/prompts.hpp"
#include "actors/mission/strategies/strategy.hpp"
#include "actors/mission/worktree_tools.hpp"
#include "actors/run/subagents.hpp"
#include "clients/models/catalog.hpp"
#include "protocol/base/text.hpp"
#include "sim/market.hpp"

namespace helix::actors {
namespace {

/// With a cycle's usual hundred calls, an attempt has some three hundred.
constexpr int kMaxAttemptCycles = 3;
constexpr std::size_t kMaxSummaryBytes = 2000;
constexpr std::size_t kMaxFaultBytes = 600;

/// A usual bid, for telling whether a round of them is worth its cost.
constexpr Usage kUsualBid{.input_tokens = 5000, .output_tokens = 200};

/// Adds what the sub-run said and spent to what it changed.
AttemptExecuted with_account(Result<AttemptExecuted> work, const SubagentEnded& child) {
  AttemptExecuted executed =
      work.ok() ? std::move(work.value()) : AttemptExecuted{.fault = work.error().what()};
  const JsonDoc result(child.result);
  const bool completed = child.state == RunState::complete;
  executed.summary = clip(printable(result[completed ? "final_message" : "reason"].view()), kMaxSummaryBytes);
  executed.cost_usd = child.cost_usd;
  const bool ran_its_course =
      completed || result["error"]["code"].integer() == static_cast<int>(ErrorKind::ceiling_exceeded);
  if (executed.commit.empty() && !ran_its_course) executed.fault = one_line(executed.summary, kMaxFaultBytes);
  return executed;
}

class ModelStrategy final : public Strategy {
 public:
  using Strategy::Strategy;

  sim::Candidate candidate(const PhaseState& /*phase*/) const override {
    const clients::ModelTraits traits = traits_of(runner());
    return {.strategy = name(),
            .family = traits.model,
            .expected_cost_usd = spec_.cost_usd.value_or(list_cost(runner())),
            .can_bid = true};
  }

  std::optional<double> bid_cost(const PhaseState& /*phase*/) const override {
    return clients::cost_of(kUsualBid, traits_of(bidder()).price);
  }

  void bid(const PhaseState& phase, const Excerpts& excerpts, std::size_t position) const override {
    ModelQuestion question = bid_question(mission_.state(), phase, excerpts, spec_);
    question.runner = bidder();
    question.replies_so_far = position;
    mission_.ask(MakeBid{phase.number, name(), std::move(question)},
                 [&run = mission_.run()](const MakeBid::Reply& answer) { run.emit(answer.event); });
  }

  void work(const Attempt& attempt) const override {
    if (!attempt.child_end) return delegate(attempt);
    mission_.start_job(attempt.attempt, collection(attempt, spec_),
                       [&mission = mission_, number = attempt.attempt,
                        child = *attempt.child_end](Result<AttemptExecuted> work) {
                         report_work(mission, number, with_account(std::move(work), child));
                       });
  }

 private:
  Runner runner() const { return {spec_.provider, spec_.model}; }
  clients::ModelTraits traits_of(const Runner& runner) const {
    return mission_.models().get(runner)->traits();
  }

  double list_cost(const Runner& runner) const {
    const Price price = traits_of(runner).price;
    return sim::cost_from_list_price(price.input, price.output);
  }

  Runner bidder() const {
    const MissionPreflight& preflight = *mission_.state().preflight;
    if (preflight.bidder) return *preflight.bidder;
    Runner cheapest = runner();
    for (const NamedStrategy& other : preflight.strategies) {
      const Runner its{other.provider, other.model};
      if (other.is_model() && list_cost(its) < list_cost(cheapest)) cheapest = its;
    }
    return cheapest;
  }

  void delegate(const Attempt& attempt) const {
    const Excerpts* excerpts = mission_.excerpts(attempt.attempt);
    if (excerpts == nullptr) return;
    const auto seconds = std::chrono::ceil<std::chrono::seconds>(allowance()).count();
    SpawnRequest request{
        .definition = {.name = name(),
                       .constitution = {worker_directives(spec_, *excerpts), "", PromptPolicy::locked},
                       .toolset = worktree_tool_names(),
                       .ceilings = {.max_cycles = kMaxAttemptCycles, .max_subagents = 0},
                       .runner = runner()},
        .goal = attempt_prompt(mission_.state(), attempt),
        .workspace = to_json(
            WorktreeAddress{mission_.context(), attempt.attempt, collection(attempt, spec_).assignment})};
    mission_.run().with_tree(
        [&run = mission_.run(), number = attempt.attempt, request, seconds](Tree& tree) mutable {
          request.definition.ceilings.max_wall_seconds = static_cast<int>(
              std::clamp<std::int64_t>(seconds, 1, std::max(1, headroom(run, tree).max_wall_seconds)));
          run.emit(AttemptDelegated{number, spawn(run, tree, std::move(request)).id});
        });
  }
};

}  // namespace

std::unique_ptr<Strategy> make_model_strategy(Mission& mission, const NamedStrategy& spec) {
  return std::make_unique<ModelStrategy>(mission, spec);
}

}  // namespace helix::actors
