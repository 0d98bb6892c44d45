#pragma once

#include <bitset>
#include <string_view>

#include "protocol/base/time.hpp"

namespace helix::config {

/// A five-field cron expression, in the server's time zone.
class Cron {
 public:
  /// Takes lists, ranges, steps, month and day names, and `@hourly` to `@yearly`. Throws `invalid_params`.
  explicit Cron(std::string_view expression);

  /// The latest matching minute in (after, until].
  std::optional<Time> latest(Time after, Time until) const;

 private:
  using Values = std::bitset<60>;

  Values minutes_, hours_, days_, months_, weekdays_;
  bool either_day_ = false;  ///< cron's rule: when both day fields are restricted, either may match
};

}  // namespace helix::config
