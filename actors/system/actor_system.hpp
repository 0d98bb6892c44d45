#pragma once

#include <memory>
#include <string>
#include <vector>

namespace caf {
class actor_system;
class actor_system_config;
class actor;
}  // namespace caf

namespace helix::actors {

/// CAF, for those who only start actors. Destroying it does not wait for them.
class ActorSystem {
 public:
  enum class Kind {
    local,         ///< a worker for each core
    networked,     ///< and sockets, for the mesh
    deterministic  ///< no threads and a fake clock: a test runs the actors through `test_coordinator`
  };

  explicit ActorSystem(Kind kind);
  ~ActorSystem();

  caf::actor_system& caf() const { return *system_; }

  /// Notes an actor that must last as long as the node, for the supervisor.
  void add_fixed(const caf::actor& actor);
  const std::vector<caf::actor>& fixed() const { return fixed_; }

 private:
  std::unique_ptr<caf::actor_system_config> config_;
  std::unique_ptr<caf::actor_system> system_;
  std::vector<caf::actor> fixed_;
};

}  // namespace helix::actors
