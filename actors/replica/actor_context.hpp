#pragma once

#include "protocol/base/async.hpp"
#include "protocol/base/time.hpp"
#include "protocol/base/workers.hpp"

namespace helix::actors {

/// `Shell`'s timers and callbacks, for a core that knows no CAF. The shell fills it in, and only its actor
/// may call.
struct ActorContext {
  /// A callback for any thread, whose outcome is given to `then` in the actor.
  template <class T = Unit>
  Done<T> resume(std::type_identity_t<Done<T>> then) const {
    const auto slot = std::make_shared<std::optional<Result<T>>>();
    return [slot, wake = wake_up([slot, then = std::move(then)](const Result<>&) {
                    then(std::move(**slot));
                  })](Result<T> outcome) {
      slot->emplace(std::move(outcome));
      wake(Unit{});
    };
  }

  /// Has a worker do `work`, and gives `then` its outcome in the actor.
  template <class Work, class Then>
  void offload(Work work, Then then, Workers* lane = nullptr) const {
    using T = std::remove_cvref_t<decltype(try_result(work).value())>;
    (lane != nullptr ? *lane : workers).post([work = std::move(work), done = resume<T>(std::move(then))] {
      done(try_result(work));
    });
  }

  /// The same for work that ends later: `begin` is given the callback, and may throw instead of calling it.
  template <class T = Unit>
  void begin_on_worker(auto begin, std::type_identity_t<Done<T>> then) const {
    workers.post([begin = std::move(begin), done = resume<T>(std::move(then))] {
      if (const auto begun = try_result([&] { begin(done); }); !begun.ok()) done(begun.error());
    });
  }

  Workers& workers;  ///< starts all work at once, so that nothing waits behind a call that hangs
  std::function<void(Millis delay, std::function<void()> then)> after;
  std::function<Done<>(Done<> then)> wake_up;
};

}  // namespace helix::actors
