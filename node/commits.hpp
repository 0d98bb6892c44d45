#pragma once

#include <future>

#include "actors/replica/purge.hpp"
#include "actors/services.hpp"
#include "actors/tree/ledger.hpp"

namespace helix::actors {

/// TRANSITIONAL
template <class Message>
auto asked(const auto& address, Message message) {
  const auto answer = std::make_shared<std::promise<Result<typename Message::Reply>>>();
  address.send(std::move(message), [answer](auto outcome) { answer->set_value(std::move(outcome)); });
  auto answered = answer->get_future();
  return answered.wait_for(std::chrono::seconds(20)) == std::future_status::ready ? answered.get().value()
                                                                                  : typename Message::Reply{};
}

/// TRANSITIONAL
template <class Message>
auto awaited(const auto& address, Message message) {
  const auto answer = std::make_shared<std::promise<Result<typename Message::Reply>>>();
  address.send(std::move(message), [answer](auto outcome) { answer->set_value(std::move(outcome)); });
  return answer->get_future().get().value();
}

/// TRANSITIONAL
inline std::vector<std::string> purged(Services& services) {
  const auto absent = std::make_shared<std::promise<Result<std::vector<std::string>>>>();
  purge_everywhere(services.cluster, *services.journal, *services.workers,
                   [absent](auto outcome) { absent->set_value(std::move(outcome)); });
  return absent->get_future().get().value();
}

/// Commits that were asked for together, and so share their syncs. It blocks, so no actor may use it.
class Commits {
 public:
  Commits() = default;
  Commits(const Commits&) = delete;
  Commits& operator=(const Commits&) = delete;
  ~Commits() {
    for (const auto& outcome : outcomes_) {
      if (outcome.valid()) outcome.wait();
    }
  }

  Done<Json> add() {
    constexpr std::size_t kMaxAtOnce = 256;
    if (outcomes_.size() >= kMaxAtOnce) wait();
    auto promise = std::make_shared<std::promise<Result<Json>>>();
    outcomes_.push_back(promise->get_future());
    return [promise](Result<Json> outcome) { promise->set_value(std::move(outcome)); };
  }

  /// Runs `work` in the owner of `stream`, and commits what it wrote.
  void in_ledger(Services& services, const std::string& stream, std::function<void(Ledger&)> work) {
    const auto answering = [work = std::move(work)](Ledger& ledger) {
      work(ledger);
      return Json{};
    };
    transact(services, stream, answering, add());
  }

  /// Throws if any has failed.
  void wait() {
    for (auto& outcome : outcomes_) outcome.get().value();
    outcomes_.clear();
  }

 private:
  std::vector<std::future<Result<Json>>> outcomes_;
};

}  // namespace helix::actors
