#pragma once

/// Where cores get the time and new ids. A simulation overrides both, so that a seed repeats a history.

#include "protocol/base/ids.hpp"
#include "protocol/base/time.hpp"

namespace helix {

/// The time of day, which may be stepped. An actor measures waits with its scheduler's clock instead.
class WallClock {
 public:
  virtual ~WallClock() = default;
  virtual Time now() const { return helix::now(); }
};

class IdSource {
 public:
  virtual ~IdSource() = default;
  /// See `new_id`.
  virtual std::string next(std::string_view prefix) { return new_id(prefix); }
};

}  // namespace helix
