#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "actors/system/worker_pool.hpp"
#include "actors/tree/ledger.hpp"
#include "protocol/base/async.hpp"
#include "protocol/base/json.hpp"
#include "protocol/base/time.hpp"
#include "protocol/base/workers.hpp"
#include "protocol/messages/review.hpp"
#include "protocol/messages/tree.hpp"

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
struct Executors;
class Models;
class Toolbox;
class WorkerPool;

/// TRANSITIONAL. The node owns it all, and it lasts as long as the process. Every part may be
/// called from any thread.
struct Services {
  storage::DataFolder* data = nullptr;
  storage::Journal* journal = nullptr;
  clients::HttpLoop* loop = nullptr;
  config::Settings* settings = nullptr;
  storage::Secrets* secrets = nullptr;
  Models* models = nullptr;
  Toolbox* toolbox = nullptr;
  WorkLane* readers = nullptr;  ///< for reads of the journal that may be long, and for nothing slower
  Runs* runs = nullptr;
  Trees* trees = nullptr;
  Workers* workers = nullptr;
  const WallClock* clock = nullptr;
  IdSource* ids = nullptr;
  Crew* crew = nullptr;
  Executors* executors = nullptr;
  Cluster* cluster = nullptr;  ///< null without a `[cluster]` table

  /// Once set, runs take no further step.
  std::atomic<bool> stopping = false;
};

inline void transact(Services& services, const std::string& stream, std::function<Json(Ledger&)> work,
                     Done<Json> done) {
  services.trees->send(ToOwner<TreeCommand>{stream, OwnerClosure{std::move(work)}}, std::move(done));
}

inline void ask_run(Services& services, const std::string& run_id, Done<Json> reply,
                    std::function<Json(RunCore&)> work) {
  services.runs->send(ToRun{run_id, RunClosure{std::move(work)}}, std::move(reply));
}

/// The one node's.
inline Services* the_services = nullptr;

}  // namespace helix::actors
