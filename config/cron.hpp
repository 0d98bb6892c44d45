#pragma once

#include <bitset>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/base/time.hpp"

namespace helix::config {

/// A five-field cron expression, in a time zone.
class Cron {
 public:
  /// Takes lists, ranges, steps, month and day names, and `@hourly` to `@yearly`. The zone is a name such as
  /// `Europe/Berlin`, or empty for the server's. Throws `invalid_params`.
  explicit Cron(std::string_view expression, const std::string& time_zone = {});

  /// The minutes in (after, until] that are due, oldest first. A time of day that the clocks jump over is due
  /// at the jump, and one that they repeat is due the first time. An expression for every hour goes by the
  /// hours that really pass.
  std::vector<Time> times(Time after, Time until) const;

 private:
  using Values = std::bitset<60>;
  using ClockTime = std::chrono::local_time<std::chrono::minutes>;

  bool matches(ClockTime time) const;

  Values minutes_, hours_, days_, months_, weekdays_;
  bool either_day_ = false;  ///< cron's rule: when both day fields are restricted, either may match
  std::function<std::chrono::seconds(std::chrono::sys_seconds)> offset_at_;  ///< from UTC
};

}  // namespace helix::config
