#pragma once

#include "actors/mesh/cluster.hpp"
#include "config/settings.hpp"
#include "node/surroundings.hpp"
#include "protocol/messages/backend.hpp"

namespace helix::node {

/// One running Helix: it opens the data folder, wires the actors together, and serves the HTTP front end.
/// Only one whose actors and workers no longer run may be destroyed.
class Node : public Backend {
 public:
  /// Throws if the configuration is bad or another server has the data folder. No run moves before `start`.
  static std::unique_ptr<Node> open(const fs::path& data, const fs::path& config_file,
                                    config::Environment environment, Surroundings& surroundings);

  virtual const config::Settings& settings() const = 0;
  virtual const storage::Secrets& secrets() const = 0;
  virtual const std::string& owner_token() const = 0;
  virtual std::string public_key() const = 0;

  /// Null without a `[cluster]` table.
  virtual Cluster* cluster() = 0;

  /// Takes up every run and erasure where the journal left it; in a cluster, once this node leads.
  /// With `paused`, runs and schedules wait for `node.resume`, unless another node turns out to lead.
  virtual void start(std::string public_url, bool paused, Done<> started) = 0;
  virtual bool is_paused() const = 0;
  /// Whether it has its place in the cluster, and the cluster's owner token.
  virtual bool is_settled() const = 0;

  /// The recurring chores. Call it about once a second, from one thread.
  virtual void tick() = 0;

  /// How long the node has had no work, timer or client, as of the last call. Call it about once a second.
  virtual Millis idle_for() = 0;

  /// Begins no more work. `done` hears when irreversible calls have finished, and missions have kept their
  /// work.
  virtual void wind_down(Done<> done) = 0;
  /// After that, or a wait for it: closes the journal, and gives the last traces a moment to leave.
  virtual void close(Done<> done) = 0;
  /// Before the process starts again: waits for nothing, and fails the commits that are under way.
  virtual void step_down() = 0;
  virtual bool is_stopping() const = 0;
};

}  // namespace helix::node
