#pragma once

#include "actors/system/actor_system.hpp"
#include "clients/models/model.hpp"
#include "protocol/messages/bid.hpp"

namespace helix::actors {

/// Starts an actor that sees a `MakeBid` or a `DraftPlan` through, and then ends. `done` is given no error.
template <class Request>
Cancel ask_model(ActorSystem& system, std::shared_ptr<clients::Model> model, Request request,
                 Done<typename Request::Reply> done);

/// What stands for a bid or a plan that the model did not give.
inline BidPlaced unanswered(const MakeBid& asked, std::string problem) {
  return {.phase = asked.phase, .strategy = asked.strategy, .summary = std::move(problem)};
}
inline PlanDrafted unanswered(const DraftPlan& /*asked*/, std::string problem) {
  return {.problem = std::move(problem)};
}

}  // namespace helix::actors
