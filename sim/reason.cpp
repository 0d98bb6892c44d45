#include "sim/planner.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace helix::sim {
namespace {

/// Chances closer than this are called the same.
constexpr double kSameChance = 0.03;

double chance_of(const Prospect& prospect) { return prospect.forecast.chance.mean; }
double cost_of(const Prospect& prospect) { return prospect.forecast.cost_usd.mean; }

std::string dollars(double usd) { return fmt::format("${:.{}f}", usd, usd < 0.1 ? 3 : 2); }

std::string odds(const Prospect& prospect) {
  return fmt::format("{:.0f}% for {}", 100 * chance_of(prospect),
                     cost_of(prospect) > 0 ? dollars(cost_of(prospect)) : "free");
}

std::string why_stop(const Selection& decision, const Situation& situation) {
  if (situation.candidates.empty()) return "no strategy is left to try";
  if (situation.attempts_left.value_or(1) <= 0) return "no attempts are left";
  if (situation.seconds_left.value_or(1) <= 0) return "no time is left";
  if (situation.budget_usd.value_or(1) <= 0) return "no money is left";
  const Prospect& best = *std::ranges::max_element(decision.prospects, {}, [&](const Prospect& prospect) {
    return situation.value_usd * chance_of(prospect) - cost_of(prospect);
  });
  return fmt::format("the best that is left, {} ({}), does not pay when success is worth {}", best.strategy,
                     odds(best), dollars(situation.value_usd));
}

std::string why_first(const Lineup& plan, const Selection& decision, const Situation& situation,
                      const Rollouts& sober) {
  const Prospect& first = decision.prospects[plan.order[0]];
  const Prospect& likeliest = *std::ranges::max_element(decision.prospects, {}, chance_of);
  if (decision.prospects.size() == 1) return "it is the only candidate";
  if (sober.utility(plan) <= 0) return "too little is known of it to rule it out";
  if (chance_of(likeliest) - chance_of(first) < kSameChance) {
    if (situation.false_accept == 0) return "no other is clearly likelier";
    return fmt::format("no other is clearly likelier, and the checks may pass {:.0f}% of wrong attempts",
                       100 * situation.false_accept);
  }
  const char* merit = cost_of(first) < cost_of(likeliest)   ? "it is cheaper to try than"
                      : first.outcomes < likeliest.outcomes ? "it has been tried less than"
                                                            : "it leaves a better fallback than";
  return fmt::format("{} {} ({})", merit, likeliest.strategy, odds(likeliest));
}

}  // namespace

std::string reason_for(const Lineup& plan, const Selection& decision, const Situation& situation,
                       const Rollouts& sober) {
  if (plan.order.empty()) return "Stop: " + why_stop(decision, situation) + ".";
  const Prospect& first = decision.prospects[plan.order[0]];
  std::string reason = fmt::format("{} first ({}): {}", first.strategy, odds(first),
                                   why_first(plan, decision, situation, sober));
  if (plan.order.size() == 1) return reason + ".";
  const double added = sober.score({{plan.order[0], plan.order[1]}, plan.race}).chance - chance_of(first);
  return reason + fmt::format("; {} {}, adding {:.0f} points.", decision.plan[1],
                              plan.race > 1 ? "races it to meet the deadline" : "stands by",
                              100 * std::max(added, 0.0));
}

}  // namespace helix::sim
