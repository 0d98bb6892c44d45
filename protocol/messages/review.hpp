#pragma once

/// All that the review queue can be asked.

#include "protocol/hold.hpp"
#include "protocol/messages/address.hpp"

namespace helix::actors {

/// This node's runs begin now, and reviewers reach it at this URL. Attend to the holds that are pending.
/// They are read before the answer, so that one which is made after it is not attended twice.
struct TakeUpHolds {
  using Reply = Unit;
  std::string public_url;
};

/// This hold is on disk. Tell its reviewer, and watch for its authorization if it waits for one.
struct HoldOpened {
  Hold hold;
};

/// Check that the caller is the hold's reviewer and the verdict is one that can be given, and forward it.
/// The run alone decides whether the hold is still open, and answers.
struct ReviewHold {
  using Reply = Json;
  std::string caller;
  HoldAnswer verdict;
};

/// Answer whether any notice or poll is planned or under way.
struct FindHoldTimers {
  using Reply = bool;
};

/// Begin no more of them.
struct StopAttending {};

using Reviews = Address<TakeUpHolds, HoldOpened, ReviewHold, FindHoldTimers, StopAttending>;

}  // namespace helix::actors
