#pragma once

#include "actors/executor/jobs.hpp"
#include "actors/services.hpp"
#include "protocol/model.hpp"

namespace helix::actors {

/// One short call of a model, which is to answer by calling `tool`.
struct Question {
  Runner runner;
  std::string shared;  ///< what other questions start with too, so that the provider can cache it
  std::string prompt;
  ToolSpec tool;
  std::int64_t max_output_tokens = 0;
  std::size_t replies_so_far = 0;
  Millis time_limit{};
  std::optional<double> reserved_usd;
};

struct Answer {
  Json arguments;  ///< null if the model made no such call
  std::string model;
  std::string problem;
  bool misconfigured = false;      ///< the key or the model's name is wrong, so no call will work
  std::optional<double> cost_usd;  ///< absent if the call was cut off, and may have cost anything
};

/// The actors that work for missions: an executor for each lane of a run, and an actor for each bid. Any
/// thread may call it.
class Crew {
 public:
  virtual ~Crew() = default;

  /// The jobs of one lane are done in order. `done` is not called once the node is stopping. In a cluster, a
  /// job whose node is lost is done again elsewhere; but a command may have spent money, so it ends with
  /// `node_unreachable`.
  virtual void send(int lane, const Order& order, Done<Json> done) = 0;
  /// Stops the lane's jobs so far. Each still answers.
  virtual void halt(const std::string& run_id, int lane) = 0;
  /// Halts a lane, or all of the run's, and frees what it holds. Later jobs for it are refused.
  virtual void dismiss(const std::string& run_id, std::optional<int> lane = {}) = 0;

  /// In a cluster, on the leader: how many slots are in use, by node.
  virtual std::map<std::string, int> busy() const { return {}; }
  /// In a cluster, on any replica: fetches the commits that only other replicas have. It blocks.
  virtual void gather() {}
  /// In a cluster, on the leader: has the linked nodes drop the commits of missions that the journal no
  /// longer has, and collect their garbage. It blocks.
  virtual void sweep() {}
  /// Removes all that ended missions have left outside the journal, on every node. It blocks, and returns the
  /// nodes that are absent, which do the same when they return.
  virtual std::vector<std::string> erase(const std::vector<std::string>& missions) = 0;

  /// Stops every job, and waits a few seconds at most until their work is kept and their processes are gone.
  virtual void stop() = 0;

  /// Asks in an actor of its own, which tries again after a passing failure.
  virtual Cancel ask(Question question, Done<Answer> done) = 0;

  /// Runs work that waits on the network, and must not throw.
  virtual void offload(std::function<void()> work) = 0;
};

/// This node's executors. Those of the lanes of one `visit` share a workshop. On a single node, a visit is a
/// run.
class LocalCrew : public Crew {
 public:
  /// `halt` and `dismiss` take the visit in place of the run's id.
  virtual void send_within(const std::string& visit, int lane, const Order& order, Done<Json> done) = 0;
};

/// Sends a job, and reads its reply.
template <class Job>
void send_job(Crew& crew, const Site& site, int lane, const Job& job, Done<typename Job::Reply> done) {
  crew.send(lane, {site, std::string(Job::kName), to_json(job)},
            [done = std::move(done)](const Result<Json>& reply) {
              done(try_result([&] { return from_json<typename Job::Reply>(reply.value()); }));
            });
}

}  // namespace helix::actors
