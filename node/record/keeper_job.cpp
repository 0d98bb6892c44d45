#include "node/record/keeper_job.hpp"

namespace helix::node {
namespace {

template <class T>
T take_first(std::deque<T>& queue) {
  T first = std::move(queue.front());
  queue.pop_front();
  return first;
}

}  // namespace

std::vector<Errand> KeeperJob::advance(const std::vector<Result<Json>>& answers) {
  const auto advanced = try_result([&] {
    for (const Result<Json>& answer : answers) {
      const Json& value = answer.value();
      if (const auto heard = take_first(listeners_)) heard(value);
    }
    while (errands_.empty() && !steps_.empty()) (this->*take_first(steps_))();
  });
  if (!advanced.ok()) {
    steps_.clear();
    errands_.clear();
    listeners_.clear();
    give_up(advanced.error());
  }
  std::vector<Errand> next;
  while (!errands_.empty() && next.size() < kMaxErrandsAtOnce) next.push_back(take_first(errands_));
  return next;
}

void KeeperJob::ask(Errand errand, std::function<void(const Json&)> heard) {
  errands_.push_back(std::move(errand));
  listeners_.push_back(std::move(heard));
}

}  // namespace helix::node
