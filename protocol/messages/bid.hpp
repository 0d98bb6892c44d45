#pragma once

/// All that the actor of one bid, or of one plan, can be asked.

#include "protocol/events/mission.hpp"
#include "protocol/model.hpp"

namespace helix::actors {

/// One short call of a model, which is to answer by calling `tool`.
struct ModelQuestion {
  Runner runner;
  std::string shared;  ///< what other questions start with too, so that the provider can cache it
  std::string prompt;
  ToolSpec tool;
  std::int64_t max_output_tokens = 0;
  std::size_t replies_so_far = 0;
  Millis time_limit{};
  std::optional<double> reserved_usd;
};

template <class Outcome>
struct ModelAnswer {
  Outcome event;                      ///< with its problem if there is one, and without its model and cost
  std::optional<double> claimed_usd;  ///< absent if the call was cut off, and may have cost anything
  bool misconfigured = false;         ///< the key or the model's name is wrong, so no call will work
};

/// Ask the model what this strategy would do, and again after a passing failure.
struct MakeBid {
  using Reply = ModelAnswer<BidPlaced>;
  int phase = 0;
  std::string strategy;
  ModelQuestion question;
};

/// Ask it for a plan, in the same way.
struct DraftPlan {
  using Reply = ModelAnswer<PlanDrafted>;
  ModelQuestion question;
};

/// Nobody needs the answer any more.
struct DropQuestion {};

}  // namespace helix::actors
