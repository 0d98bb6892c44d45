#include "actors/executor/command_line.hpp"
#include "actors/mission/prompts.hpp"
#include "actors/mission/strategies/strategy.hpp"
#include "actors/run/budget.hpp"

namespace helix::actors {
namespace {

/// How many times its expected cost a command is given as its limit, if the budget has that much.
constexpr double kLimitOverExpected = 4;

class CommandStrategy final : public Strategy {
 public:
  using Strategy::Strategy;

  sim::Candidate candidate(const PhaseState& /*phase*/) const override {
    return {
        .strategy = name(), .family = spec_.model.value_or(""), .expected_cost_usd = expected_cost(spec_)};
  }

  void work(const Attempt& attempt) const override {
    const CommandJob job{collection(attempt, grants_of(spec_)), spec_,
                         attempt_prompt(mission_.state(), attempt), 0, allowance().count()};
    mission_.run().with_tree([&mission = mission_, number = attempt.attempt, job](Tree& tree) {
      const double expected = expected_cost(job.strategy).value_or(0);
      const auto reserved =
          try_result([&] { return reserve(mission.run(), tree, kLimitOverExpected * expected, expected); });
      if (!reserved.ok()) return report_work(mission, number, reserved.error());
      if (!reserved.value())
        return report_work(mission, number,
                           Error(ErrorKind::budget_exhausted, "a rival holds the rest of the budget"));
      launch(mission, number, job, *reserved.value(), account_of(tree.rows(), mission.run().record()));
    });
  }

 private:
  static void launch(Mission& mission, int number, CommandJob job, Reservation reservation,
                     const Account& account) {
    // One whose cost is unknown has nothing set aside, and is told all that is left.
    job.budget_usd = expected_cost(job.strategy) ? reservation.usd : std::max(account.available_usd(), 0.0);
    const auto then = [&mission, number, reservation](Result<AttemptExecuted> work) {
      // As after a crash: nobody knows what it spent, and the next step starts it again.
      if (!work.ok() && work.error().kind() == ErrorKind::node_unreachable)
        return settle(mission.run(), reservation.id, reservation.usd);
      settle(mission.run(), reservation.id, work.ok() ? work.value().cost_usd : 0);
      report_work(mission, number, std::move(work));
    };
    mission.start_job(number, job, then, mission.time_left());
  }
};

}  // namespace

std::unique_ptr<Strategy> make_command_strategy(Mission& mission, const NamedStrategy& spec) {
  return std::make_unique<CommandStrategy>(mission, spec);
}

}  // namespace helix::actors
