#pragma once

#include "node/api/call.hpp"

namespace helix::actors {

struct MethodRow : Method {
  Handler handler = nullptr;
  /// The handler reads nothing and only hands the call to an actor, so it needs no reader thread.
  bool only_forwards = false;
  /// The handler can take long for a reason other than the rows that it only reads.
  bool may_block = false;
};

/// Looks in the one table of methods; null for an unknown name.
const MethodRow* find_method(std::string_view name);

}  // namespace helix::actors
