#pragma once

#include "actors/executor/workspaces.hpp"
#include "actors/system/actor_system.hpp"
#include "actors/tools/tool.hpp"
#include "node/vocabulary.hpp"
#include "protocol/base/clock.hpp"
#include "protocol/base/workers.hpp"
#include "storage/journal.hpp"

namespace helix::node {

/// All that a node has from the machine and the process that it runs in, and that a simulation replaces. Only
/// the wiring sees this, and hands each part to those who need it. It must outlast the node.
class Surroundings {
 public:
  virtual ~Surroundings() = default;

  virtual const WallClock& clock() = 0;
  virtual IdSource& ids() = 0;
  /// The two pools: for work that blocks, and for long reads, which yield the processor to everything else.
  virtual Workers& workers() = 0;
  virtual Workers& background() = 0;
  /// These two are called once.
  virtual ActorSystem& start_actors(bool networked) = 0;
  virtual std::unique_ptr<storage::Journal> open_journal(const fs::path& folder, const std::string& secret,
                                                         storage::Journal::Listener listener) = 0;
  /// Asked for only with a `[cluster]` table.
  virtual ClusterNetwork& network() = 0;
  /// Called once, for what missions do with git and sandboxes.
  virtual std::unique_ptr<Workspaces> open_workspaces(const fs::path& data, const config::Settings& settings,
                                                      const storage::Secrets& secrets) {
    return make_workspaces(data, settings, secrets);
  }
  /// Offered beside the built-in ones.
  virtual ToolList more_tools() { return {}; }

  /// Both only ask, and may be called from any thread: for the process to start again, or to end.
  virtual void restart(const std::string& why) = 0;
  virtual void quit(const std::optional<Error>& fault) = 0;
};

}  // namespace helix::node
