#include "actors/tree/owner_actor.hpp"

#include "actors/tree/tree_decider.hpp"

namespace helix::actors {

void spawn_tree_owners(ActorSystem& system, Trees& address, const Recorder& recorder,
                       const TreeDecider& decider) {
  using TreeOwner = OwnerActor<TreeDecider, ToTree, FinishTurn>;
  std::vector<caf::actor> owners(4 * std::max(1U, std::thread::hardware_concurrency()));
  for (caf::actor& owner : owners)
    system.add_fixed(owner = system.caf().spawn<TreeOwner>(&recorder, decider));
  address.connect([owners](auto message, auto reply) {
    const caf::actor& owner = owners[std::hash<std::string>{}(message.stream) % owners.size()];
    ask(owner, std::move(message), std::move(reply));
  });
}

}  // namespace helix::actors
