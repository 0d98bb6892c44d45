#include "actors/placement/cluster_crew.hpp"

#include <algorithm>
#include <deque>

#include "actors/mesh/cluster.hpp"
#include "actors/placement/homes.hpp"
#include "actors/placement/remote_job.hpp"
#include "storage/data_folder.hpp"

namespace helix::actors {
namespace {

constexpr std::size_t kStationChoreThreads = 2;
/// A sub-run may call a tool just after its mission has ended, so such missions are remembered for a while.
constexpr std::size_t kMaxRememberedEndings = 1024;

/// The jobs of one lane. While it has any, a thread of its own sees them through, in order.
struct LaneQueue {
  struct Entry {
    Order order;
    Done<Json> done;
    std::stop_token stop;
  };
  std::deque<Entry> jobs;
  std::stop_source stop;
  bool is_working = false;
  bool is_dismissed = false;
  Tenancy tenancy;  ///< only its thread touches this
};

struct RunLanes {
  std::map<int, LaneQueue> lanes;
  bool is_dismissed = false;
};

class ClusterCrew final : public Crew {
 public:
  ClusterCrew(Services& services, std::unique_ptr<LocalCrew> local)
      : services_(services), mesh_(services.cluster->mesh()), local_(std::move(local)) {
    serve_homes(mesh_, chores_, *services.settings);
  }

  void send(int number, const Order& order, Done<Json> done) override {
    const std::string& run_id = order.site.run_id;
    std::unique_lock lock(mutex_);
    if (std::ranges::count(ended_, run_id) > 0 || runs_[run_id].lanes[number].is_dismissed) {
      lock.unlock();
      return done(Error(ErrorKind::lifecycle_conflict, "the attempt is over"));
    }
    LaneQueue& lane = runs_[run_id].lanes[number];
    lane.jobs.push_back({order, std::move(done), lane.stop.get_token()});
    if (!std::exchange(lane.is_working, true))
      std::thread([this, id = LaneId{run_id, number}, &lane] { work_through(id, lane); }).detach();
  }

  void halt(const std::string& run_id, int number) override {
    const std::scoped_lock lock(mutex_);
    if (const auto run = runs_.find(run_id); run != runs_.end())
      std::exchange(run->second.lanes[number].stop, {}).request_stop();
  }

  void dismiss(const std::string& run_id, std::optional<int> only) override {
    const std::scoped_lock lock(mutex_);
    RunLanes& run = runs_[run_id];
    if (only) {
      run.lanes.try_emplace(*only);
    } else {
      run.is_dismissed = true;
      ended_.push_back(run_id);
      if (ended_.size() > kMaxRememberedEndings) ended_.pop_front();
    }
    for (auto& [number, lane] : run.lanes) {
      if (number != only.value_or(number) || std::exchange(lane.is_dismissed, true)) continue;
      // A job that is under way still brings its work to safety.
      lane.stop.request_stop();
      if (!lane.is_working) seating_.dismiss(LaneId(run_id, number));
    }
    forget_if_over(run_id);
  }

  std::map<std::string, int> busy() const override { return seating_.busy(); }
  void gather() override { replicator_.gather(); }
  void sweep() override { replicator_.sweep(); }
  std::vector<std::string> erase(const std::vector<std::string>& missions) override {
    return replicator_.erase(missions);
  }
  void stop() override { local_->stop(); }
  Cancel ask(Question question, Done<Answer> done) override {
    return local_->ask(std::move(question), std::move(done));
  }
  void offload(std::function<void()> work) override { local_->offload(std::move(work)); }

 private:
  void work_through(const LaneId& id, LaneQueue& lane) {
    const Agency agency{services_, mesh_, mirrors_, replicator_, seating_};
    std::unique_lock lock(mutex_);
    while (!lane.jobs.empty()) {
      LaneQueue::Entry job = std::move(lane.jobs.front());
      lane.jobs.pop_front();
      lock.unlock();
      auto reply =
          try_result([&] { return run_errand(agency, id, lane.tenancy, std::move(job.order), job.stop); });
      if (!services_.stopping) job.done(std::move(reply));
      lock.lock();
    }
    lane.is_working = false;
    if (lane.is_dismissed) seating_.dismiss(id);
    forget_if_over(id.first);
  }

  void forget_if_over(const std::string& run_id) {
    const RunLanes& run = runs_.at(run_id);
    const auto is_working = [](const auto& lane) { return lane.second.is_working; };
    if (!run.is_dismissed || std::ranges::any_of(run.lanes, is_working)) return;
    seating_.dismiss(run_id);
    runs_.erase(run_id);
  }

  Services& services_;
  Mesh& mesh_;
  std::unique_ptr<LocalCrew> local_;
  WorkerPool chores_{kStationChoreThreads};
  MirrorService mirrors_{mesh_, *services_.workers, services_.data->path()};
  ExecutorHost station_{services_, *local_, mirrors_, chores_};
  CommitReplicator replicator_{services_, mirrors_};
  Placement seating_{mesh_};

  std::mutex mutex_;
  std::map<std::string, RunLanes> runs_;
  std::deque<std::string> ended_;
};

}  // namespace

std::unique_ptr<Crew> make_cluster_crew(Services& services, std::unique_ptr<LocalCrew> local) {
  return std::make_unique<ClusterCrew>(services, std::move(local));
}

}  // namespace helix::actors
