#include <climits>

#include "actors/placement/placed_job.hpp"
#include "actors/placement/placement.hpp"
#include "actors/system/shell.hpp"

namespace helix::actors {
namespace {

/// No message says that this node has begun to lead, or that a replica takes writes again.
constexpr Millis kLongestWait{200};
/// A sub-run may call a tool just after its mission has ended, so such missions are remembered for a while.
constexpr std::size_t kMaxRememberedEndings = 1024;

class PlacementActor final : public Shell, private Placer {
 public:
  PlacementActor(caf::actor_config& config, const ExecutorHost* host, IdSource* ids, Mesh* mesh,
                 const MirrorService* mirrors, const CommitReplicator* replicator, const Runs* runs)
      : Shell(config, "the placement of jobs"), Placer(*host, *ids, mesh, *mirrors, *replicator, *runs) {}

  caf::behavior make_behavior() override { return handling<Executors::Address, LinkChanged>(this); }

  void handle(RunJob& asked, Done<JobReply> reply);
  void handle(const HaltLane& halt);
  void handle(const DismissLanes& dismissal);

  void handle(const LinkChanged& link) {
    table.notice(link);
    wake_jobs();
  }

  void handle(CountBusySlots /*count*/, const Done<CountBusySlots::Reply>& reply) const {
    reply(table.busy());
  }

  template <class Chore>
    requires std::same_as<Chore, GatherCommits> || std::same_as<Chore, SweepMirrors>
  void handle(Chore chore, const Done<>& reply) const {
    mesh != nullptr ? replicator.send(chore, reply) : reply(Unit{});
  }

  void handle(const EraseWorkspaces& erasure, const Done<EraseWorkspaces::Reply>& reply) {
    for (const std::string& mission : erasure.missions) handle(DismissLanes{mission});
    mesh != nullptr ? replicator.send(erasure, reply) : host.send(erasure, reply);
  }

  void handle(StopExecutors stop, Done<> reply) {
    is_stopping = true;
    if (mesh != nullptr) replicator.send(stop);
    host.send(stop, std::move(reply));
  }

 private:
  void begin_next(const LaneId& id);
  void forget_if_over(const std::string& run_id);

  auto lanes_of(const std::string& run_id) {
    return std::ranges::subrange(lanes_.lower_bound({run_id, INT_MIN}),
                                 lanes_.upper_bound({run_id, INT_MAX}));
  }

  Done<> in_actor(Done<> then) override { return resume(std::move(then)); }
  void dismiss(const std::string& run_id) override { handle(DismissLanes{run_id}); }

  void wait_for_change(Done<> then) override {
    waiting_.push_back(resume(std::move(then)));
    if (std::exchange(has_timer_, true)) return;
    after(kLongestWait, [this] {
      has_timer_ = false;
      wake_jobs();
    });
  }

  void wake_jobs() override {
    for (const Done<>& wake : std::exchange(waiting_, {})) wake(Unit{});
  }

  std::map<LaneId, LaneState> lanes_;
  std::deque<std::string> ended_;
  std::vector<Done<>> waiting_;
  std::uint64_t job_count_ = 0;
  bool has_timer_ = false;
};

void PlacementActor::handle(RunJob& asked, Done<JobReply> reply) {
  const LaneId id(asked.context.run_id, asked.lane);
  if (is_stopping) return;
  if (std::ranges::count(ended_, id.first) > 0 || lanes_[id].is_dismissed)
    return reply(Error(ErrorKind::lifecycle_conflict, "the attempt is over"));
  LaneState& lane = lanes_[id];
  const auto time_limit = asked.time_limit;
  const std::uint64_t number =
      lane.jobs
          .emplace_back(static_cast<Placer&>(*this), ++job_count_, lane, std::move(asked), std::move(reply))
          .number();
  if (time_limit) {
    after(*time_limit, [this, id, number] {
      if (lanes_.contains(id) && std::ranges::count(lanes_[id].jobs, number, &PlacedJob::number) > 0)
        handle(HaltLane{id.first, id.second});
    });
  }
  if (lane.jobs.size() == 1) begin_next(id);
}

void PlacementActor::begin_next(const LaneId& id) {
  LaneState& lane = lanes_[id];
  if (!lane.jobs.empty()) {
    return lane.jobs.front().begin([this, id, &lane] {
      lane.jobs.pop_front();
      begin_next(id);
    });
  }
  if (!lane.is_dismissed) return;
  table.dismiss(id);
  wake_jobs();
  forget_if_over(id.first);
}

void PlacementActor::handle(const HaltLane& halt) {
  const auto lane = lanes_.find({halt.run_id, halt.lane});
  if (lane == lanes_.end()) return;
  for (PlacedJob& job : lane->second.jobs) job.halt();
  wake_jobs();
}

void PlacementActor::handle(const DismissLanes& dismissal) {
  const auto& [run_id, only] = dismissal;
  if (std::ranges::count(ended_, run_id) > 0) return;
  only ? void(lanes_.try_emplace({run_id, *only})) : ended_.push_back(run_id);
  if (ended_.size() > kMaxRememberedEndings) ended_.pop_front();
  for (auto& [id, lane] : lanes_of(run_id)) {
    if (!only) lane.run_has_ended = true;
    if (id.second != only.value_or(id.second) || std::exchange(lane.is_dismissed, true)) continue;
    // A job that is under way still brings its work to safety.
    for (PlacedJob& job : lane.jobs) job.halt();
    if (lane.jobs.empty()) table.dismiss(id);
  }
  wake_jobs();
  forget_if_over(run_id);
}

void PlacementActor::forget_if_over(const std::string& run_id) {
  const auto lanes = lanes_of(run_id);
  const auto is_over = [](const auto& lane) { return lane.second.run_has_ended && lane.second.jobs.empty(); };
  if (!std::ranges::all_of(lanes, is_over)) return;
  table.dismiss(run_id);
  lanes_.erase(lanes.begin(), lanes.end());
}

}  // namespace

void spawn_placement(ActorSystem& system, Executors& address, const ExecutorHost& host, IdSource& ids,
                     Mesh* mesh, const MirrorService& mirrors, const CommitReplicator& replicator,
                     const Runs& runs) {
  const caf::actor actor =
      spawn_fixed<PlacementActor>(system, address, &host, &ids, mesh, &mirrors, &replicator, &runs);
  if (mesh != nullptr)
    mesh->watch([actor](const Peer& peer, bool linked) { ask(actor, LinkChanged{peer, linked}); });
}

}  // namespace helix::actors
