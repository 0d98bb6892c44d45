#pragma once

#include "actors/system/shell.hpp"
#include "actors/tree/ledger.hpp"
#include "protocol/messages/tree.hpp"

namespace helix::actors {

/// The only writer of the shared streams that it is sent commands for. A `Message` has a `stream` and a
/// `command`, which is a variant. For each of its alternatives the `Decider`, a plain class, has
/// `Json decide(Ledger&, Command&) const`, which writes and gives the answer, or throws to refuse. The answer
/// is sent once the commit is on disk, and a refusal writes nothing.
template <class Decider, class Message, class... More>
class OwnerActor final : public Shell {
 public:
  OwnerActor(caf::actor_config& config, const Recorder* recorder, Decider decider)
      : Shell(config, "the owner of a stream"), recorder_(*recorder), decider_(std::move(decider)) {}

  caf::behavior make_behavior() override { return handling<Message, More...>(this); }

  void handle(Message& asked, Done<Json> reply) {
    const auto decide = [&](Ledger& ledger) {
      return std::visit([&](auto& command) -> Json { return decider_.decide(ledger, command); },
                        asked.command);
    };
    write_to(recorder_, std::string(asked.stream), decide, std::move(reply));
  }

  void handle(const FinishTurn& lent) { lent.turn->finish_in_tree(); }

 private:
  const Recorder& recorder_;
  const Decider decider_;
};

/// Spawns the fixed owner of one stream.
template <class Message, class Decider>
void spawn_owner(ActorSystem& system, Address<Message>& address, const Recorder& recorder, Decider decider) {
  spawn_fixed<OwnerActor<Decider, Message>>(system, address, &recorder, std::move(decider));
}

}  // namespace helix::actors
