#include "actors/tree/owner_actor.hpp"

#include "actors/system/shell.hpp"
#include "actors/tree/ledger.hpp"

namespace helix::actors {
namespace {

class TreeOwner final : public Shell {
 public:
  TreeOwner(caf::actor_config& config, const Recorder* recorder)
      : Shell(config, "the owner of a stream"), recorder_(*recorder) {}

  caf::behavior make_behavior() override { return handling<Trees>(this); }

  void handle(ToOwner<TreeCommand>& asked, Done<Json> reply) {
    write_to(recorder_, asked.stream, std::get<OwnerClosure>(asked.command).work, std::move(reply));
  }

  void handle(const FinishTurn& lent) { lent.turn->finish_in_tree(); }

 private:
  const Recorder& recorder_;
};

}  // namespace

void spawn_tree_owners(ActorSystem& system, Trees& address, const Recorder& recorder) {
  std::vector<caf::actor> owners(4 * std::max(1U, std::thread::hardware_concurrency()));
  for (caf::actor& owner : owners) system.add_fixed(owner = system.caf().spawn<TreeOwner>(&recorder));
  address.connect([owners](auto message, auto reply) {
    const caf::actor& owner = owners[std::hash<std::string>{}(message.stream) % owners.size()];
    ask(owner, std::move(message), std::move(reply));
  });
}

}  // namespace helix::actors
