#pragma once

/// A node that stops leading, or must open its journal anew, starts again in the same process. Nothing of
/// its old self is left to act, and it keeps its id and its port.

#include <optional>

#include "protocol/base/file.hpp"

namespace helix::cli {

struct Handover {
  Descriptor listening;
  Descriptor starting;     ///< see `lock_starting`
  bool announced = false;  ///< it has said where it listens
};

/// Runs the same command line again, in place of this program.
[[noreturn]] void start_again(const Handover& handover);

/// What `start_again` left, if it started this program. Call it before any thread or child is started.
std::optional<Handover> take_handover();

}  // namespace helix::cli
