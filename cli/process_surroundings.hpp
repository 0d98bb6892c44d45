#pragma once

#include <unistd.h>

#include <csignal>

#include "actors/replica/network.hpp"
#include "node/surroundings.hpp"
#include "node/telemetry/log.hpp"

namespace helix::cli {

/// The real surroundings of a node. It asks the main thread to restart with SIGUSR1, and to quit with
/// SIGTERM.
class ProcessSurroundings final : public node::Surroundings {
 public:
  const WallClock& clock() override { return clock_; }
  IdSource& ids() override { return ids_; }
  Workers& workers() override { return workers_; }
  Workers& background() override { return background_; }
  actors::ClusterNetwork& network() override { return network_; }

  actors::ActorSystem& start_actors(bool networked) override {
    using Kind = actors::ActorSystem::Kind;
    return actors_.emplace(networked ? Kind::networked : Kind::local);
  }

  std::unique_ptr<storage::Journal> open_journal(const fs::path& folder, const std::string& secret,
                                                 storage::Journal::Listener listener) override {
    return std::make_unique<storage::Journal>(folder, secret, std::move(listener));
  }

  void restart(const std::string& why) override {
    actors::log_record(config::LogLevel::warning, "server.restarting", json_object("reason", why));
    kill(getpid(), SIGUSR1);
  }

  void quit(const std::optional<Error>& fault) override {
    const std::lock_guard lock(mutex_);
    if (!fault_) fault_ = fault;
    kill(getpid(), SIGTERM);
  }

  /// The first fault that the node asked to quit for.
  std::optional<Error> fault() {
    const std::lock_guard lock(mutex_);
    return fault_;
  }

 private:
  WallClock clock_;
  IdSource ids_;
  actors::ClusterNetwork network_;
  ThreadPool workers_{"helix-worker"};
  ThreadPool background_{"helix-reader", ThreadPool::Priority::background};
  std::optional<actors::ActorSystem> actors_;
  std::mutex mutex_;
  std::optional<Error> fault_;
};

}  // namespace helix::cli
