#include "actors/system/shell.hpp"

#include <caf/make_actor.hpp>

namespace helix::actors {
namespace {

/// It has no mailbox and is never scheduled.
class CallbackSender final : public caf::monitorable_actor {
 public:
  CallbackSender(caf::actor_config& config, std::function<void(caf::type_erased_tuple&)> receive)
      : monitorable_actor(config), receive_(std::move(receive)) {}

  void enqueue(caf::mailbox_element_ptr answer, caf::execution_unit* /*host*/) override {
    receive_(answer->content());
  }

 private:
  const std::function<void(caf::type_erased_tuple&)> receive_;
};

}  // namespace

caf::strong_actor_ptr make_caller(caf::actor_system& system,
                                  std::function<void(caf::type_erased_tuple&)> receive) {
  caf::actor_config config;
  return caf::make_actor<CallbackSender, caf::strong_actor_ptr>(system.next_actor_id(), system.node(),
                                                                &system, config, std::move(receive));
}

Shell::Shell(caf::actor_config& config, const char* name) : event_based_actor(config), name_(name) {
  set_exception_handler([name](std::exception_ptr& thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const std::exception& error) {
      invariant(false, fmt::format("{} failed: {}", name, error.what()));
    }
    return caf::error();
  });
}

bool Shell::cleanup(caf::error&& reason, caf::execution_unit* host) {
  std::exchange(expected_, {}).clear();
  return event_based_actor::cleanup(std::move(reason), host);
}

void Shell::after(Millis delay, std::function<void()> then) {
  const std::uint64_t id = expect([then = std::move(then)](std::any&) { then(); });
  caf::delayed_anon_send(caf::actor_cast<caf::actor>(this), delay, Resumed{id});
}

std::uint64_t Shell::expect(std::function<void(std::any&)> then) {
  expected_.emplace(++last_expected_, std::move(then));
  return last_expected_;
}

void Shell::go_on(Resumed& resumed) {
  if (const auto then = expected_.extract(resumed.id)) then.mapped()(resumed.outcome);
}

}  // namespace helix::actors
