#include <caf/actor_system.hpp>
#include <caf/send.hpp>
#include <caf/typed_event_based_actor.hpp>
#include <thread>

#include "actors/node/shells.hpp"
#include "protocol/messages/actors.hpp"

namespace helix::actors {
namespace {

OwnerActor::behavior_type owner_actor() {
  return {[](const OwnerWork& work) { work(); }};
}

/// An owner keeps nothing between visits, so a fixed few share out all the streams.
class OwnerShards final : public Owners {
 public:
  explicit OwnerShards(caf::actor_system& system)
      : shards_(4 * std::max(1U, std::thread::hardware_concurrency())) {
    for (OwnerActor& shard : shards_) shard = system.spawn(owner_actor);
  }

  void visit(const std::string& stream, OwnerWork work) override {
    caf::anon_send(shards_[std::hash<std::string>{}(stream) % shards_.size()], std::move(work));
  }

 private:
  std::vector<OwnerActor> shards_;
};

}  // namespace

std::unique_ptr<Owners> spawn_owners(caf::actor_system& system) {
  return std::make_unique<OwnerShards>(system);
}

}  // namespace helix::actors
