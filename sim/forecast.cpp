#include "sim/planner.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace helix::sim {
namespace {

constexpr std::size_t kBins = 16;
constexpr double kTail = 0.05;
/// A chart reaches this far past the end of the interval.
constexpr double kChartMargin = 1.25;

struct Sample {
  double value = 0;
  double chance = 0;
};

/// Four significant digits: more would be noise, and would swell the journal.
double rounded(double value) {
  if (value <= 0) return 0;
  const double scale = std::pow(10, 3 - std::floor(std::log10(value)));
  return std::round(value * scale) / scale;
}

/// The samples' chances add up to 1.
Estimate estimate_of(std::vector<Sample> samples, std::optional<double> chart_max = {}) {
  std::ranges::stable_sort(samples, {}, &Sample::value);
  Estimate estimate;
  double below = 0;
  for (const auto [value, chance] : samples) {
    estimate.mean += chance * value;
    if (below <= kTail) estimate.low = value;
    if (below < 1 - kTail) estimate.high = value;
    below += chance;
  }
  estimate.histogram_max = chart_max.value_or(kChartMargin * estimate.high);
  estimate.histogram.resize(kBins);
  for (const auto [value, chance] : samples) {
    const double bin = value > 0 ? value / estimate.histogram_max * kBins : 0;
    estimate.histogram[static_cast<std::size_t>(std::min(bin, kBins - 1.0))] += chance;
  }
  for (double& share : estimate.histogram) share = std::round(share * 1000) / 1000;
  for (double* figure : {&estimate.mean, &estimate.low, &estimate.high, &estimate.histogram_max}) {
    *figure = rounded(*figure);
  }
  return estimate;
}

}  // namespace

Forecast summarise(std::span<const PlanEnding> endings) {
  if (endings.empty()) return {};
  std::vector<Sample> chances(kDraws, {.chance = 1.0 / kDraws});
  std::vector<Sample> costs;
  std::vector<Sample> times;
  for (const PlanEnding& ending : endings) {
    chances[ending.world / kWorldsPerDraw].value += double{ending.correct} / kWorldsPerDraw;
    costs.push_back({ending.cost_usd, double{ending.chance} / kWorlds});
    times.push_back({ending.seconds, double{ending.chance} / kWorlds});
  }
  return {estimate_of(std::move(chances), 1), estimate_of(std::move(costs)), estimate_of(std::move(times))};
}

}  // namespace helix::sim
