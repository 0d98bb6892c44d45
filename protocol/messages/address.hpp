#pragma once

/// How a core reaches an actor without knowing CAF. A message is a struct of plain data. One that is answered
/// names the answer's type as `Reply`. Whom to answer is no part of it: that is the message's sender.
/// Two are more than data, and say so: `TaskNews` holds a value of any type, and `FinishTurn` lends an
/// object.

#include <tuple>

#include "protocol/base/async.hpp"

namespace helix::actors {

template <class Message>
concept Answered = requires { typename Message::Reply; };

/// Receives the answer to a message. For one that is not answered it must be empty.
template <class Message>
using ReplyTo = Done<typename std::conditional_t<Answered<Message>, Message, struct Unanswered>::Reply>;

struct Unanswered {
  using Reply = Unit;
};

/// All that one actor can be sent. It is made before the actor, so that actors can know each other, and is
/// connected before anything is sent. Any thread may send, and what one thread sends arrives in order.
template <class... Messages>
class Address {
 public:
  Address() = default;
  Address(const Address&) = delete;

  /// `reply` is called on any thread. It is never called if the actor has gone, or the node stops first.
  template <class Message>
  void send(Message message, ReplyTo<Message> reply = {}) const {
    std::get<Receiver<Message>>(receivers_)(std::move(message), std::move(reply));
  }

  /// Has `receiver(message, reply)` take all messages.
  void connect(const auto& receiver) { receivers_ = {Receiver<Messages>(receiver)...}; }

 private:
  template <class Message>
  using Receiver = std::function<void(Message, ReplyTo<Message>)>;

  std::tuple<Receiver<Messages>...> receivers_;
};

}  // namespace helix::actors
