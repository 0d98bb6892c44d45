#pragma once

#include <string_view>
#include <vector>

#include "sim/replay.hpp"

namespace helix::cli {

/// A larger amount is taken for a mistake.
inline constexpr double kMaxRecordedUsd = 1e9;

/// Whether one strategy may have several rows for one task.
enum class Repeats { allowed, refused };

/// Reads recorded attempts from CSV text with the columns `task`, `repo`, `strategy`, `resolved` and
/// `cost_usd`, in any order and among others. Throws `invalid_params`, naming `file` and the line.
std::vector<sim::Recording> parse_recordings(std::string_view text, std::string_view file, Repeats repeats);

}  // namespace helix::cli
