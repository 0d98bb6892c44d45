#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace helix {

using Millis = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Millis>;

Time now();

/// UTC with milliseconds: `2026-04-24T10:00:00.000Z`.
std::string format_time(Time time);

/// Reads an RFC 3339 time, with `Z` or an offset.
std::optional<Time> parse_time(std::string_view text);

/// Reads a duration such as `90s`, `30m`, `1h30m`, `20ms` or `7d`.
std::optional<Millis> parse_duration(std::string_view text);

}  // namespace helix
