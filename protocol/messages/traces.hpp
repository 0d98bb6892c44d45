#pragma once

/// All that the sender of traces can be asked.

#include "protocol/messages/address.hpp"

namespace helix::actors {

/// This run's end is on disk: send its trace to the collector.
struct SendTrace {
  std::string run_id;
};

/// Answer when no trace is left to send, or after a moment in any case.
struct DrainTraces {
  using Reply = Unit;
};

using Traces = Address<SendTrace, DrainTraces>;

}  // namespace helix::actors
