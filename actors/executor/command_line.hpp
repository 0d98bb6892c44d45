#pragma once

/// How a command strategy is started, and what it costs: its own `command`, or a preset's.

#include "protocol/strategy.hpp"

namespace helix::actors {

std::string program_of(const StrategySpec& strategy);

/// For `bash`, with `HELIX_PROMPT`, `HELIX_BUDGET_USD` and `HELIX_COST_FILE` set.
std::string script_of(const StrategySpec& strategy);

/// The strategy's own grants, and for a preset the network, its vendor's variables and its login file.
Grants grants_of(const StrategySpec& strategy);

/// Absent for a plain command that names no cost.
std::optional<double> expected_cost(const StrategySpec& strategy);

/// What the command left in `HELIX_COST_FILE`: a number, or a preset's own report. None if that says nothing.
std::optional<double> reported_cost(const StrategySpec& strategy, std::string_view report);

}  // namespace helix::actors
