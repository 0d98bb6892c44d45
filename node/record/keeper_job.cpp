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

std::vector<KeeperRequest> KeeperJob::advance(const std::vector<Result<Json>>& answers) {
  const auto advanced = try_result([&] {
    for (const Result<Json>& answer : answers) {
      const Json& value = answer.value();
      if (const auto heard = take_first(listeners_)) heard(value);
    }
    while (requests_.empty() && !steps_.empty()) (this->*take_first(steps_))();
  });
  if (!advanced.ok()) {
    steps_.clear();
    requests_.clear();
    listeners_.clear();
    give_up(advanced.error());
  }
  std::vector<KeeperRequest> next;
  while (!requests_.empty() && next.size() < kMaxKeeperRequestsAtOnce) next.push_back(take_first(requests_));
  return next;
}

void KeeperJob::ask(KeeperRequest request, std::function<void(const Json&)> heard) {
  requests_.push_back(std::move(request));
  listeners_.push_back(std::move(heard));
}

}  // namespace helix::node
