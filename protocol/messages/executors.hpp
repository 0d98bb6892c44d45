#pragma once

/// All that a node's executors can be asked, wherever in its cluster they are.

#include "protocol/messages/address.hpp"
#include "protocol/messages/jobs.hpp"

namespace helix::actors {

/// Have a job done, after those that its lane was given before. In a cluster, a job whose node is lost is
/// done again elsewhere; but a command may have spent money, so it ends with `node_unreachable`.
struct RunJob {
  using Reply = JobReply;
  MissionContext context;
  int lane = 0;
  Job job;
  std::optional<Millis> time_limit;  ///< the lane is halted if the job has not ended by then
};

/// Stop the lane's jobs so far. Each is still answered.
struct HaltLane {
  std::string run_id;
  int lane = 0;
};

/// Halt a lane, or all of the run's, and free what it holds. Later jobs for it are refused.
struct DismissLanes {
  std::string run_id;
  std::optional<int> only;
};

/// Answer how many slots are in use, by node. Only the leader of a cluster counts any.
struct CountBusySlots {
  using Reply = std::map<std::string, int>;
};

/// On any replica: fetch the commits that only other replicas have.
struct GatherCommits {
  using Reply = Unit;
};

/// On the leader of a cluster: have the linked nodes drop the commits of missions that the journal no longer
/// has, and collect their garbage.
struct SweepMirrors {
  using Reply = Unit;
};

/// Dismiss these missions, which have ended, and remove all that they have left outside the journal, on every
/// node. The answer names the nodes that are absent, which do the same when they return.
struct EraseWorkspaces {
  using Reply = std::vector<std::string>;
  std::vector<std::string> missions;
};

/// The node is stopping: stop its jobs, and answer no more of them. Answer this once their work is kept and
/// their processes are gone, or after a few seconds.
struct StopExecutors {
  using Reply = Unit;
};

/// The placement actor.
struct Executors : Address<RunJob, HaltLane, DismissLanes, CountBusySlots, GatherCommits, SweepMirrors,
                           EraseWorkspaces, StopExecutors> {};

/// Sends a job of this kind. The `Cancel` halts its lane.
template <class Kind>
Cancel send_job(const Executors& executors, RunJob job, Done<ReplyOf<Kind>> done) {
  Cancel halt = [&executors, lane = HaltLane{job.context.run_id, job.lane}] { executors.send(lane); };
  executors.send(std::move(job), [done = std::move(done)](Result<JobReply> reply) {
    if (!reply.ok()) return done(reply.error());
    done(std::get<ReplyOf<Kind>>(std::move(reply.value())));
  });
  return halt;
}

}  // namespace helix::actors
