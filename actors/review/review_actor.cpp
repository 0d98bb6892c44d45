#include <caf/actor_system.hpp>
#include <caf/send.hpp>
#include <caf/typed_event_based_actor.hpp>

#include "actors/node/shells.hpp"
#include "actors/review/review_queue.hpp"
#include "protocol/messages/actors.hpp"

namespace helix::actors {
namespace {

ReviewQueueActor::behavior_type review_queue_actor(ReviewQueueActor::pointer /*self*/, Services* services) {
  return {[services](const Review& review) { forward_review(*services, review); }};
}

class ReviewQueueHandle final : public Reviews {
 public:
  explicit ReviewQueueHandle(ReviewQueueActor actor) : actor_(std::move(actor)) {}

  void decide(Review review) override { caf::anon_send(actor_, std::move(review)); }

 private:
  ReviewQueueActor actor_;
};

}  // namespace

std::unique_ptr<Reviews> spawn_review_queue(caf::actor_system& system, Services& services) {
  return std::make_unique<ReviewQueueHandle>(system.spawn(review_queue_actor, &services));
}

}  // namespace helix::actors
