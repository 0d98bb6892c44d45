#include <caf/actor_system.hpp>
#include <caf/send.hpp>
#include <caf/typed_event_based_actor.hpp>
#include <future>

#include "actors/executor/mission_workspace.hpp"
#include "actors/mission/admission.hpp"
#include "actors/mission/shells.hpp"
#include "actors/placement/cluster_crew.hpp"
#include "actors/system/worker_pool.hpp"
#include "config/settings.hpp"
#include "node/shells.hpp"
#include "protocol/messages/executors.hpp"
#include "storage/data_folder.hpp"

namespace helix::actors {
namespace {

constexpr int kEveryLane = -1;
constexpr std::chrono::seconds kLongestCrewStop{10};
constexpr std::size_t kErrandThreads = 2;
/// A sub-run may call a tool just after its mission has ended, so dismissals are remembered for a while.
constexpr std::size_t kMaxRememberedDismissals = 1024;

using Lane = std::pair<std::string, int>;

class CrewShell final : public CrewActor::base {
 public:
  CrewShell(caf::actor_config& config, Services* services, std::shared_ptr<void> alive)
      : CrewActor::base(config), services_(*services), alive_(std::move(alive)) {}

  behavior_type make_behavior() override {
    return {
        [this](const Dispatch& job) { dispatch(job); },
        [this](halt_atom, const std::string& run_id, int lane) {
          if (const auto found = executors_.find({run_id, lane}); found != executors_.end()) {
            send(found->second, halt_atom::value);
          }
        },
        [this](dismiss_atom, const std::string& run_id, int lane) {
          dismiss([&](const Lane& each) {
            return each.first == run_id && (lane == kEveryLane || each.second == lane);
          });
          if (lane == kEveryLane) workshops_.erase(run_id);
          dismissed_.emplace_back(run_id, lane);
          if (dismissed_.size() > kMaxRememberedDismissals) dismissed_.pop_front();
        },
        [this](dismiss_atom) {
          dismiss([](const Lane& /*each*/) { return true; });
          alive_.reset();
          quit();
        },
    };
  }

 private:
  void dispatch(const Dispatch& job) {
    const auto covers = [&](const Lane& gone) {
      return gone.first == job.run_id && (gone.second == kEveryLane || gone.second == job.lane);
    };
    if (std::ranges::any_of(dismissed_, covers))
      return job.done(Error(ErrorKind::lifecycle_conflict, "the attempt is over"));
    ExecutorActor& executor = executors_[{job.run_id, job.lane}];
    if (!executor) executor = spawn_executor(system(), workshop_of(job.run_id), alive_);
    // A job that a stopping node cuts short has not failed: it is done again after the restart.
    const auto answer = [this, done = job.done](Result<Json> reply) {
      if (!services_.stopping) done(std::move(reply));
    };
    request(executor, caf::infinite, order_atom::value, job.order.text())
        .then([answer](const std::string& reply) { answer(read_executor_answer(reply)); },
              [answer](const caf::error& /*why*/) {
                answer(Error(ErrorKind::internal, "the executor has gone"));
              });
  }

  std::shared_ptr<MissionWorkspace> workshop_of(const std::string& run_id) {
    auto workshop = workshops_[run_id].lock();
    if (!workshop) {
      const auto listed = [settings = services_.settings](const fs::path& root, const fs::path& folder) {
        return listed_grants(*settings->config(), root, folder).value_or(Grants{});
      };
      workshops_[run_id] = workshop = std::make_shared<MissionWorkspace>(
          services_.data->path(), services_.settings->environment(), *services_.secrets,
          services_.settings->config()->sandbox, listed);
    }
    return workshop;
  }

  void dismiss(const std::function<bool(const Lane&)>& picks) {
    std::erase_if(executors_, [&](const auto& entry) {
      if (!picks(entry.first)) return false;
      send(entry.second, dismiss_atom::value);
      return true;
    });
  }

  Services& services_;
  std::shared_ptr<void> alive_;
  std::map<Lane, ExecutorActor> executors_;
  /// The executors own these, so that a workshop's files are removed on one of their threads.
  std::map<std::string, std::weak_ptr<MissionWorkspace>> workshops_;
  std::deque<Lane> dismissed_;
};

class CrewOfActors final : public LocalCrew {
 public:
  CrewOfActors(caf::actor_system& system, Services& services) : system_(system), services_(services) {
    // A promise that is dropped makes its future ready.
    auto alive = std::make_shared<std::promise<void>>();
    all_gone_ = alive->get_future();
    actor_ = system.spawn<CrewShell>(&services, std::shared_ptr<void>(std::move(alive)));
  }

  void stop() override {
    caf::anon_send(actor_, dismiss_atom::value);
    all_gone_.wait_for(kLongestCrewStop);
  }

  void send(int lane, const Order& order, Done<Json> done) override {
    send_within(order.site.run_id, lane, order, std::move(done));
  }
  void send_within(const std::string& visit, int lane, const Order& order, Done<Json> done) override {
    caf::anon_send(actor_, Dispatch{visit, lane, to_json(order), std::move(done)});
  }
  void halt(const std::string& run_id, int lane) override {
    caf::anon_send(actor_, halt_atom::value, run_id, lane);
  }
  void dismiss(const std::string& run_id, std::optional<int> lane) override {
    caf::anon_send(actor_, dismiss_atom::value, run_id, lane.value_or(kEveryLane));
  }
  std::vector<std::string> erase(const std::vector<std::string>& missions) override {
    workspace::erase_missions(services_.data->path(), missions);
    return {};
  }
  Cancel ask(Question question, Done<Answer> done) override {
    return [bid = spawn_bid(system_, services_, std::move(question), std::move(done))] {
      caf::anon_send(bid, halt_atom::value);
    };
  }
  void offload(std::function<void()> work) override { errands_.post(std::move(work)); }

 private:
  caf::actor_system& system_;
  Services& services_;
  std::future<void> all_gone_;
  CrewActor actor_;
  WorkerPool errands_{kErrandThreads};
};

}  // namespace

std::unique_ptr<Crew> spawn_crew(caf::actor_system& system, Services& services) {
  auto local = std::make_unique<CrewOfActors>(system, services);
  std::unique_ptr<Crew> made =
      services.cluster ? make_cluster_crew(services, std::move(local)) : std::move(local);
  services.executors->connect([&crew = *made, &workers = *services.workers]<class M>(M message, auto reply) {
    if constexpr (std::same_as<M, DismissLanes>) {
      crew.dismiss(message.run_id, message.only);
    } else {
      workers.post([&crew, message, reply] {
        auto outcome = try_result([&] {
          if constexpr (std::same_as<M, CountBusySlots>) return crew.busy();
          if constexpr (std::same_as<M, GatherCommits>) crew.gather();
          if constexpr (std::same_as<M, SweepMirrors>) crew.sweep();
          if constexpr (std::same_as<M, StopExecutors>) crew.stop();
          if constexpr (std::same_as<M, EraseWorkspaces>) {
            for (const std::string& mission : message.missions) crew.dismiss(mission);
            return crew.erase(message.missions);
          }
        });
        if (reply) reply(std::move(outcome));
      });
    }
  });
  return made;
}

}  // namespace helix::actors
