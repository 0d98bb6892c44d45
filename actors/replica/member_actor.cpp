#include <caf/scheduler/abstract_coordinator.hpp>

#include "actors/replica/member.hpp"
#include "actors/system/shell.hpp"

namespace helix::actors {

class Member::Actor final : public Shell {
 public:
  Actor(caf::actor_config& config, Member* member) : Shell(config, "the cluster's member"), member_(*member) {
    member_.context_.after = [this](Millis delay, std::function<void()> then) {
      after(delay, std::move(then));
    };
    member_.context_.wake_up = [this](Done<> then) { return resume(std::move(then)); };
  }

  caf::behavior make_behavior() override { return handling<MemberAddress>(this); }

  void handle(const auto& message, const auto&... reply) { member_.handle(message, reply...); }

 private:
  Member& member_;
};

void Member::spawn_actor(ActorSystem& system) {
  // It has a thread to itself, so that no crowd of runs can hold up the renewal of the lease.
  const caf::actor actor = system.caf().scheduler().detaches_utility_actors()
                               ? system.caf().spawn<Actor, caf::detached>(this)
                               : system.caf().spawn<Actor>(this);
  system.add_fixed(actor);
  address_.connect([actor](auto message, auto reply) { ask(actor, std::move(message), std::move(reply)); });
}

}  // namespace helix::actors
