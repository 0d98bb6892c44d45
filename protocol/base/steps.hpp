#pragma once

/// Sequences of work that finishes later. Each step goes on in the thread that ended the one before, and no
/// `Done` that is given to these may throw.

#include "protocol/base/async.hpp"
#include "protocol/base/workers.hpp"

namespace helix {

/// A callback that gives its value to `next`. An error, whether it came or `next` threw it, goes to `done`.
template <class T, class Next>
auto and_then(Done<T> done, Next next) {
  return [done = std::move(done), next = std::move(next)](auto outcome) {
    if (const auto went = try_result([&] { next(std::move(outcome.value())); }); !went.ok())
      done(went.error());
  };
}

/// Has a worker do `work`, and give `done` its outcome.
void run_on(Workers& workers, auto work, auto done) {
  workers.post([work = std::move(work), done = std::move(done)] { done(try_result(work)); });
}

/// Calls `step(item, next)` for one item after another, until one fails or throws.
template <class Item, class Each>
void for_each_in_order(std::vector<Item> items, Each step, Done<> done) {
  struct Walk {
    static void from(std::shared_ptr<const Walk> walk, std::size_t at) {
      if (at == walk->items.size()) return walk->done(Unit{});
      const Done<> next = [walk, at](const Result<>& did) {
        did.ok() ? from(walk, at + 1) : walk->done(did);
      };
      if (const auto begun = try_result([&] { walk->step(walk->items[at], next); }); !begun.ok()) next(begun);
    }
    std::vector<Item> items;
    Each step;
    Done<> done;
  };
  Walk::from(std::make_shared<Walk>(Walk{std::move(items), std::move(step), std::move(done)}), 0);
}

using AsyncStep = std::function<void(const Done<>& next)>;

inline void in_order(std::vector<AsyncStep> steps, Done<> done) {
  for_each_in_order(
      std::move(steps), [](const AsyncStep& step, const Done<>& next) { step(next); }, std::move(done));
}

/// The items in lists of at most `size`.
template <class Item>
std::vector<std::vector<Item>> batches_of(const std::vector<Item>& items, std::size_t size) {
  std::vector<std::vector<Item>> batches((items.size() + size - 1) / size);
  for (std::size_t at = 0; at < items.size(); ++at) batches[at / size].push_back(items[at]);
  return batches;
}

}  // namespace helix
