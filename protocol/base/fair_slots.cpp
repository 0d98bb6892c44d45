#include "protocol/base/fair_slots.hpp"

namespace helix {

std::shared_ptr<void> FairSlots::take(const std::string& holder, const std::stop_token& stop) {
  const auto turn = std::make_shared<Turn>(Turn::awaited);
  std::unique_lock lock(mutex_);
  queue_.push(holder, turn);
  give_turns();
  if (!changed_.wait(lock, stop, [&turn] { return *turn == Turn::given; })) {
    *turn = Turn::abandoned;
    return nullptr;
  }
  return {this, [this, holder](void*) {
            const std::lock_guard guard(mutex_);
            queue_.finish(holder);
            give_turns();
          }};
}

void FairSlots::give_turns() {
  while (const auto next = queue_.start()) {
    if (std::exchange(*next->job, Turn::given) == Turn::abandoned) queue_.finish(next->holder);
    changed_.notify_all();
  }
}

}  // namespace helix
