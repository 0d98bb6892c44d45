#pragma once

/// What every actor's shell is made from. Only shells include this, as it brings in CAF.

#include <any>
#include <caf/event_based_actor.hpp>
#include <caf/send.hpp>

#include "actors/system/actor_system.hpp"
#include "protocol/base/time.hpp"
#include "protocol/base/workers.hpp"
#include "protocol/messages/address.hpp"

namespace helix {
/// Is found for every type of Helix's. CAF never serialises them: what leaves a node is written by the mesh.
void stays_on_its_node(const auto&);
namespace actors {
using helix::stays_on_its_node;
}
}  // namespace helix

template <class Message>
  requires requires(Message message) { stays_on_its_node(message); }
struct caf::allowed_unsafe_message_type<Message> : std::true_type {};

namespace helix::actors {

/// A sender for those who are no actors. It calls `receive`, on the answering thread, with what it is sent.
caf::strong_actor_ptr make_caller(caf::actor_system& system,
                                  std::function<void(caf::type_erased_tuple&)> receive);

/// Sends a message, with a sender that hands its answer to `reply` if there is one.
template <class Message>
void ask(const caf::actor& actor, Message message, ReplyTo<Message> reply = {}) {
  caf::strong_actor_ptr caller;
  if (reply) {
    caller = make_caller(actor.home_system(), [reply = std::move(reply)](caf::type_erased_tuple& answer) {
      using Answer = typename ReplyTo<Message>::argument_type;
      if (answer.match_elements<Answer>()) reply(std::move(answer.get_mutable_as<Answer>(0)));
    });
  }
  actor->eq_impl(caf::make_message_id(), std::move(caller), nullptr, std::move(message));
}

/// The base of a shell, which has a public `handle(Message&)` for each of its messages, or
/// `handle(Message&, Done<Reply>)` for one that is answered. A shell expects no exception: nobody would be
/// answered after one, so it stops the process, and a restart takes everything up from the journal.
class Shell : public caf::event_based_actor {
 public:
  /// `name` is a literal such as "the review queue".
  Shell(caf::actor_config& config, const char* name);

  const char* name() const override { return name_; }
  /// What is awaited may hold a handle to this actor, so the two would keep each other alive.
  bool cleanup(caf::error&& reason, caf::execution_unit* host) override;

 protected:
  /// The behaviour of a shell that takes these messages. An `Address` stands for all of its own.
  template <class... Messages, class Self>
  static caf::behavior handling(Self* self) {
    return std::make_from_tuple<caf::behavior>(
        std::tuple_cat(handlers(self, static_cast<Messages*>(nullptr))...,
                       std::tuple([self](Resumed& resumed) { self->Shell::go_on(resumed); })));
  }

  /// A callback for any thread, whose outcome comes back as a message and is given to `then` in this actor.
  /// `then` is kept until that happens or the actor ends.
  template <class T = Unit>
  Done<T> resume(std::type_identity_t<Done<T>> then) {
    const std::uint64_t id = expect(
        [then = std::move(then)](std::any& outcome) { then(std::any_cast<Result<T>>(std::move(outcome))); });
    return [self = caf::actor_cast<caf::actor>(this), id](Result<T> outcome) {
      ask(self, Resumed{id, std::move(outcome)});
    };
  }

  /// Has a worker do `work`, which must not touch the actor, and gives `then` its outcome in this actor.
  template <class Work, class Then>
  void offload(Workers& workers, Work work, Then then) {
    using T = std::remove_cvref_t<decltype(try_result(work).value())>;
    workers.post(
        [work = std::move(work), done = resume<T>(std::move(then))]() mutable { done(try_result(work)); });
  }

  /// Calls `then` in this actor after `delay`, on the scheduler's clock.
  void after(Millis delay, std::function<void()> then);

 private:
  template <class Self, class... Messages>
  static auto handlers(Self* self, Address<Messages...>* /*tag*/) {
    return std::tuple_cat(handlers(self, static_cast<Messages*>(nullptr))...);
  }

  template <class Self, class Message>
  static auto handlers(Self* self, Message* /*tag*/) {
    return std::tuple([self](Message& message) {
      if constexpr (Answered<Message>) {
        self->handle(message, answering<typename Message::Reply>(self->current_sender()));
      } else {
        self->handle(message);
      }
    });
  }

  /// What was waited for under this number has happened.
  struct Resumed {
    std::uint64_t id = 0;
    std::any outcome;
  };

  std::uint64_t expect(std::function<void(std::any&)> then);
  void go_on(Resumed& resumed);

  template <class T>
  static Done<T> answering(caf::strong_actor_ptr receiver) {
    return [receiver = std::move(receiver)](Result<T> outcome) {
      if (receiver) receiver->get()->eq_impl(caf::make_message_id(), nullptr, nullptr, std::move(outcome));
    };
  }

  const char* const name_;
  /// CAF's own table of awaited responses is searched from end to end, and an actor may await thousands.
  std::unordered_map<std::uint64_t, std::function<void(std::any&)>> expected_;
  std::uint64_t last_expected_ = 0;
};

/// Spawns an actor that lasts as long as the node, and connects its address.
template <class Actor, class... Messages, class... Args>
caf::actor spawn_fixed(ActorSystem& system, Address<Messages...>& address, Args&&... args) {
  caf::actor actor = system.caf().spawn<Actor>(std::forward<Args>(args)...);
  system.add_fixed(actor);
  address.connect([actor](auto message, auto reply) { ask(actor, std::move(message), std::move(reply)); });
  return actor;
}

}  // namespace helix::actors
