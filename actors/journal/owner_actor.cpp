#include <caf/actor_system.hpp>
#include <caf/send.hpp>
#include <caf/typed_event_based_actor.hpp>
#include <thread>

#include "actors/node/shells.hpp"
#include "protocol/messages/actors.hpp"

namespace helix::actors {
namespace {

OwnerActor::behavior_type owner_actor() {
  return {[](const OwnerWork& work) {
    // Work tells its own callers of the faults that it expects. After any other, nobody would answer them,
    // and CAF would end this actor without a word. A restart takes everything up from the journal.
    if (const auto done = attempt(work); !done.ok())
      invariant(false, fmt::format("the owner of a stream failed: {}", done.error().what()));
  }};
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
