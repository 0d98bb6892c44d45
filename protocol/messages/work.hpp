#pragma once

/// What the actors of one node hand each other. None of it crosses a network.

#include <functional>
#include <string>

#include "protocol/base/async.hpp"
#include "protocol/base/json.hpp"

namespace helix::actors {

class RunCore;

/// Something for a run to do in its next turn.
using RunInput = std::function<void(RunCore&)>;

/// Something to do as the sole owner of a shared stream.
using OwnerWork = std::function<void()>;

/// A call of `hold.decide`.
struct Review {
  std::string caller;
  Json verdict;
  Done<Json> reply;
};

}  // namespace helix::actors
