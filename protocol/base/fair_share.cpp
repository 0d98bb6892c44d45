#include "protocol/base/fair_share.hpp"

#include <algorithm>
#include <unordered_map>

namespace helix {

struct Quota::State {
  std::size_t capacity = 0;
  std::mutex mutex;
  std::size_t taken = 0;
  std::unordered_map<std::string, std::size_t> held;

  std::size_t held_by(const std::string& holder) const {
    const auto found = held.find(holder);
    return found == held.end() ? 0 : found->second;
  }
};

Quota::Quota(std::size_t capacity) : state_(std::make_shared<State>()) { state_->capacity = capacity; }

std::shared_ptr<Quota::Claim> Quota::claim(const std::string& holder, std::size_t amount) const {
  auto claim = std::make_shared<Claim>(*this, holder);
  return claim->take(amount) ? claim : nullptr;
}

std::size_t Quota::held_by(const std::string& holder) const {
  const std::lock_guard lock(state_->mutex);
  return state_->held_by(holder);
}

bool Quota::Claim::add(std::size_t amount, bool anyway) {
  if (amount == 0) return true;
  const std::lock_guard lock(state_->mutex);
  const std::size_t free = state_->capacity - std::min(state_->taken, state_->capacity);
  if (!anyway && !is_fair_to_take(state_->held_by(holder_), amount, free)) return false;
  state_->held[holder_] += amount;
  state_->taken += amount;
  amount_ += amount;
  return true;
}

Quota::Claim::~Claim() {
  if (amount_ == 0) return;
  const std::lock_guard lock(state_->mutex);
  state_->taken -= amount_;
  const auto own = state_->held.find(holder_);
  own->second -= amount_;
  if (own->second == 0) state_->held.erase(own);
}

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
