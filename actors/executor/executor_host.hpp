#pragma once

/// The actor that keeps this node's executors, for whichever node leads.

#include "actors/executor/workspaces.hpp"
#include "actors/system/actor_system.hpp"
#include "protocol/base/workers.hpp"
#include "protocol/messages/executors.hpp"
#include "protocol/messages/mesh.hpp"

namespace helix::actors {

/// One executor on one node. A mission has one workspace on a node, which ends with the link. Neither its id
/// nor a slot's lane is used twice, so an executor that has been given up never gets another job.
struct ExecutorId {
  std::string node;
  std::string workspace;
  int lane = 0;

  HELIX_FIELDS(RENAMED("visit", workspace), lane)
  bool operator==(const ExecutorId&) const = default;
};

/// Have this executor do a job, after those before it. It is started if need be.
struct PerformJob {
  using Reply = JobResult;
  ExecutorId executor;
  std::string leader;
  std::int64_t term = 0;
  JobRequest request;
};

/// Stop an executor's jobs, end the executor, or end all of its workspace.
struct RecallExecutor {
  static constexpr std::string_view kTopic = "mission.recall";
  enum class Scope { job, executor, workspace };
  ExecutorId executor;
  Scope scope = Scope::job;

  HELIX_FIELDS(RENAMED("seat", executor), scope)
};
constexpr auto enum_names(RecallExecutor::Scope) { return names("job", "seat", "visit"); }

/// From the mesh: see `Mesh::Watcher`.
struct LinkChanged {
  Peer peer;
  bool linked = false;
};

/// It erases and stops only what is on this node.
using ExecutorHost = Address<PerformJob, RecallExecutor, LinkChanged, EraseWorkspaces, StopExecutors>;

/// When a leader is lost or replaced, the host stops its jobs and frees their worktrees. `mesh` is null on a
/// node that is alone, and otherwise not yet open.
void spawn_executor_host(ActorSystem& system, ExecutorHost& address, Workspaces& workspaces, Workers& workers,
                         Mesh* mesh);

/// Sends a job to the host of another node. Only this and `serve_jobs` write and read jobs as JSON.
void send_to_host(Mesh& mesh, const PerformJob& job, Done<JobResult> done);
/// Hands `host` what other nodes send to this one's.
void serve_jobs(Mesh& mesh, const ExecutorHost& host);

}  // namespace helix::actors
