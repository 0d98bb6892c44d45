#pragma once

/// A world is one guess at everything unknown: the model's parameters, the task's traits, and what each
/// candidate's attempt would cost. Every plan is played in the same worlds, so luck cannot favour one.

#include <array>
#include <vector>

#include "protocol/market.hpp"
#include "sim/model.hpp"

namespace helix::sim {

/// Consecutive worlds, this many at a time, share one draw of the parameters.
inline constexpr std::size_t kWorldsPerDraw = 32;
inline constexpr std::size_t kWorlds = kDraws * kWorldsPerDraw;

struct alignas(64) PerWorld : std::array<float, kWorlds> {};

/// The situation's task in each world, given the attempts at it that the model has seen.
struct TaskWorlds {
  std::array<PerWorld, kTraits> traits;
  /// 1 or 0.
  PerWorld possible;
};
TaskWorlds imagine_task(const OutcomeModel& model, const Situation& situation);

/// One candidate's attempt in each world.
struct AttemptWorlds {
  PerWorld chance;
  PerWorld cost_usd;
  PerWorld seconds;
};

/// A hopeful view gives each strategy the benefit of the doubt, the more so the less it has been tried.
/// Choosing by it is how the market explores. Forecasts take the sober view.
enum class Outlook { sober, hopeful };

/// One for each of the situation's candidates, all of which the model must know.
std::vector<AttemptWorlds> imagine_attempts(const OutcomeModel& model, const Situation& situation,
                                            const TaskWorlds& task, Outlook view);

}  // namespace helix::sim
