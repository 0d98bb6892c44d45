#include "protocol/strategy.hpp"

#include <algorithm>

#include "protocol/base/text.hpp"

namespace helix {

void StrategySpec::validate() const {
  const std::array kinds{provider.has_value(), !command.empty(), preset.has_value(), search.has_value()};
  if (std::ranges::count(kinds, true) > 1) {
    fail(ErrorKind::invalid_params, "a strategy has only one of provider, command, preset and search");
  }
  if (model && !is_model() && !preset)
    fail(ErrorKind::invalid_params, "model goes with a provider or a preset");
  if (!args.empty() && !preset) fail(ErrorKind::invalid_params, "args go with a preset");
  if (cost_usd.value_or(0) < 0) fail(ErrorKind::invalid_params, "cost_usd cannot be negative");
  if (parse_duration(timeout).value_or(Millis(0)) <= Millis(0)) {
    fail(ErrorKind::invalid_params, "timeout must be a duration such as 30m, not '{}'", one_line(timeout));
  }
}

}  // namespace helix
