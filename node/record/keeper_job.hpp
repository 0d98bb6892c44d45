#pragma once

#include <deque>

#include "node/vocabulary.hpp"
#include "protocol/messages/access.hpp"
#include "protocol/messages/catalog.hpp"
#include "protocol/messages/executors.hpp"
#include "protocol/messages/run.hpp"
#include "protocol/messages/tree.hpp"

namespace helix::node {

/// See `purge_everywhere`.
struct PurgeFiles {};

/// What a job has done for it. A `NoteBackup` goes to the leader's catalog, and a time is waited.
using KeeperRequest = std::variant<ToRun, ToTree, ToAccess, ToCatalog, NoteBackup, PurgeFiles,
                                   EraseWorkspaces, SweepMirrors, GatherCommits, Millis>;

/// Long work on the record, as a list of steps. A step reads, which may take long, and asks for requests. The
/// next one begins when those are all done.
class KeeperJob {
 public:
  virtual ~KeeperJob() = default;

  /// Takes the answers to the last requests, in their order, and gives the next, which may be done together
  /// and so share their syncs. There are none once the job has its result. Throws if it has failed.
  std::vector<KeeperRequest> advance(const std::vector<Result<Json>>& answers);
  const Json& result() const { return result_; }

 protected:
  static constexpr std::size_t kMaxKeeperRequestsAtOnce = 256;

  void ask(KeeperRequest request, std::function<void(const Json&)> heard = {});
  /// Has these steps come next, before those that were planned earlier.
  template <class... Jobs>
  void then(void (Jobs::*... steps)()) {
    steps_.insert(steps_.begin(), {static_cast<Step>(steps)...});
  }
  /// A step or a request has failed, and the rest are dropped. It must throw, or ask for a request.
  virtual void give_up(const Error& error) { throw error; }

  Json result_;

 private:
  using Step = void (KeeperJob::*)();

  std::deque<Step> steps_;
  std::deque<KeeperRequest> requests_;
  std::deque<std::function<void(const Json&)>>
      listeners_;  ///< of the requests under way, then of those that wait
};

}  // namespace helix::node
