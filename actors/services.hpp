#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "protocol/base/async.hpp"
#include "protocol/base/json.hpp"
#include "protocol/base/time.hpp"
#include "protocol/messages/work.hpp"

namespace helix::storage {
class DataFolder;
class Journal;
}  // namespace helix::storage

namespace helix::clients {
class HttpLoop;
}

namespace helix::actors {

class Cluster;
class Crew;
class Eraser;
class MemoryIndex;
class Models;
class Secrets;
class Settings;
class Telemetry;
class Toolbox;
class WorkerPool;

/// The run directory, as its callers see it.
class Runs {
 public:
  virtual ~Runs() = default;
  /// Has the run, which must exist, do `input` in its next turn; the run is woken for it if need be.
  /// `refused` is called instead if the run cannot be read from the journal.
  virtual void post(const std::string& run_id, RunInput input, Done<> refused = {}) = 0;
  /// A run has a new `due_at` on disk.
  virtual void expect(Time due_at) = 0;
};

/// The actors that own the shared streams: each agent tree, `access`, `catalog` and `outcomes`.
class Owners {
 public:
  virtual ~Owners() = default;
  /// Runs `work` in the one actor that owns `stream`, after all that was sent before.
  virtual void visit(const std::string& stream, OwnerWork work) = 0;
};

/// The review queue, as its callers see it.
class Reviews {
 public:
  virtual ~Reviews() = default;
  /// Checks that `caller` is the hold's reviewer, and forwards the verdict to its run.
  virtual void decide(Review review) = 0;
};

/// What the cores work with. The node owns it all, and it lasts as long as the process. Every part may be
/// called from any thread.
struct Services {
  storage::DataFolder* data = nullptr;
  storage::Journal* journal = nullptr;
  clients::HttpLoop* loop = nullptr;
  Settings* settings = nullptr;
  Secrets* secrets = nullptr;
  Models* models = nullptr;
  Toolbox* toolbox = nullptr;
  MemoryIndex* memory_index = nullptr;
  Eraser* eraser = nullptr;
  Telemetry* telemetry = nullptr;  ///< may be null
  WorkerPool* readers = nullptr;   ///< for reads of the journal that may be long, and for nothing slower
  Runs* runs = nullptr;
  Owners* owners = nullptr;
  Reviews* reviews = nullptr;
  Crew* crew = nullptr;
  Cluster* cluster = nullptr;  ///< null without a `[cluster]` table

  /// Where reviewers reach the server; set before any run starts.
  std::string public_url;

  /// Once set, runs take no further step.
  std::atomic<bool> stopping = false;
  /// Irreversible calls that have started and whose result is not yet on disk. A stop waits for them.
  std::atomic<int> external_calls = 0;
  /// Notices and polls that are planned for pending holds, and the notices that are on their way.
  std::atomic<int> hold_timers = 0;
  std::atomic<int> notices_in_flight = 0;
  /// Backups and the like that are under way. They keep an idle server up.
  std::atomic<int> chores = 0;
};

}  // namespace helix::actors
