#include "actors/system/shell.hpp"
#include "node/supervisor.hpp"

namespace helix::node {
namespace {

class Supervisor final : public Shell {
 public:
  Supervisor(caf::actor_config& config, const std::vector<caf::actor>& watched)
      : Shell(config, "the supervisor") {
    for (const caf::actor& actor : watched)
      names_[actor.address()] = caf::actor_cast<caf::local_actor*>(actor)->name();
  }

  caf::behavior make_behavior() override {
    for (const auto& [actor, name] : names_) monitor(actor);
    set_down_handler([this](const caf::down_msg& down) {
      invariant(false, fmt::format("{} has ended: {}", names_[down.source], system().render(down.reason)));
    });
    return handling<>(this);
  }

 private:
  std::map<caf::actor_addr, const char*> names_;
};

}  // namespace

void supervise(ActorSystem& system) { system.add_fixed(system.caf().spawn<Supervisor>(system.fixed())); }

}  // namespace helix::node
