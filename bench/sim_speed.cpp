// Times the selector on one core, on made-up outcomes of 22 strategies, and prints a Markdown table.

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <numeric>

#include "sim/market.hpp"
#include "sim/rollout.hpp"
#include "tests/sim/synthetic.hpp"

using namespace helix::sim;

namespace {

constexpr std::size_t kStrategies = 22;
constexpr std::size_t kRollouts = 100'000;
constexpr std::size_t kRepeats = 11;

/// Prints the median time of `work`.
void report(std::string_view what, auto work) {
  std::array<double, kRepeats> times{};
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    work();
    time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  fmt::print("| {} | {:.1f} ms |\n", what, times[kRepeats / 2]);
}

}  // namespace

int main() {
  Random random(1);
  std::vector<Truth> truths;
  Situation situation{
      .task = "new", .repo = "shop", .budget_usd = 5, .seconds_left = 3600, .false_accept = 0.1};
  for (std::size_t i = 0; i < kStrategies; ++i) {
    truths.push_back({std::to_string(i), random.normal(), 0.2 * std::exp(random.normal())});
    situation.candidates.push_back({.strategy = truths.back().strategy, .can_bid = true});
  }
  auto history = outcomes_of(record(truths, kMaxOutcomes / kStrategies, 1));
  for (AttemptOutcome& outcome : history) outcome.seconds = 100 * std::exp(0.5 * random.normal());

  const OutcomeModel model(history, situation);
  const auto imagine = [&] {
    return Rollouts(model, situation, imagine_task(model, situation), Outlook::sober);
  };
  Lineup everything{std::vector<std::size_t>(kStrategies)};
  std::iota(everything.order.begin(), everything.order.end(), 0);

  fmt::print("| Work | Median time |\n|---|---|\n");
  report("100,000 rollouts of plans that hold all 22 strategies, in shared worlds", [&] {
    const Rollouts rollouts = imagine();
    for (std::size_t done = 0; done < kRollouts; done += kWorlds) {
      random.shuffle<std::size_t>(everything.order);
      rollouts.score(everything);
    }
  });
  report("The same, drawing a new world for every rollout", [&] {
    for (std::size_t done = 0; done < kRollouts; done += kWorlds, ++situation.seed)
      imagine().score(everything);
  });
  for (const std::size_t count : {std::size_t{0}, std::size_t{2000}, history.size()}) {
    report(fmt::format("A whole decision, fitting {} outcomes", count),
           [&] { decide(std::span(history).first(count), situation); });
  }
  situation.bidding_cost_usd = 0.01;
  report("With none to fit, but also judging whether to ask for bids", [&] { decide({}, situation); });
}
