#include <caf/scheduler/abstract_coordinator.hpp>

#include "actors/replica/membership.hpp"
#include "actors/system/shell.hpp"

namespace helix::actors {
namespace {

class MemberActor final : public Shell {
 public:
  MemberActor(caf::actor_config& config, ActorContext* context, Membership* core)
      : Shell(config, "the cluster's member"), core_(*core) {
    context->after = [this](Millis delay, std::function<void()> then) { after(delay, std::move(then)); };
    context->wake_up = [this](Done<> then) { return resume(std::move(then)); };
  }

  caf::behavior make_behavior() override { return handling<MemberAddress>(this); }

  void handle(const auto& message, const auto&... reply) { core_.handle(message, reply...); }

 private:
  Membership& core_;
};

}  // namespace

void spawn_member_actor(ActorSystem& system, MemberAddress& address, ActorContext& context,
                        Membership& core) {
  // It has a thread to itself, so that no crowd of runs can hold up the renewal of the lease.
  const caf::actor actor = system.caf().scheduler().detaches_utility_actors()
                               ? system.caf().spawn<MemberActor, caf::detached>(&context, &core)
                               : system.caf().spawn<MemberActor>(&context, &core);
  system.add_fixed(actor);
  address.connect([actor](auto message, auto reply) { ask(actor, std::move(message), std::move(reply)); });
}

}  // namespace helix::actors
