#include <caf/actor_system.hpp>
#include <caf/send.hpp>
#include <caf/typed_event_based_actor.hpp>

#include "actors/executor/executor.hpp"
#include "actors/mission/shells.hpp"
#include "actors/system/worker_pool.hpp"

namespace helix::actors {
namespace {

std::string executor_answer(const Result<Json>& reply) {
  if (reply.ok()) return json_object("value", reply.value()).text();
  return json_object("code", static_cast<int>(reply.error().kind()), "message", reply.error().what()).text();
}

class ExecutorShell final : public ExecutorActor::base {
 public:
  ExecutorShell(caf::actor_config& config, std::shared_ptr<MissionWorkspace> workshop,
                std::shared_ptr<void> alive)
      : ExecutorActor::base(config), alive_(std::move(alive)), core_(std::in_place, std::move(workshop)) {}

  behavior_type make_behavior() override {
    return {
        [this](order_atom, const std::string& order) {
          thread_->post([this, self = handle(), order, stop = stop_.get_token()] {
            const auto reply =
                try_result([&] { return core_->perform(from_json<Order>(JsonDoc::trusted(order)), stop); });
            caf::anon_send(self, done_atom::value, executor_answer(reply));
          });
          return waiting_.emplace_back(make_response_promise<std::string>());
        },
        [this](halt_atom) { std::exchange(stop_, {}).request_stop(); },
        [this](dismiss_atom) {
          stop_.request_stop();
          thread_->post([this, self = handle()] {
            core_.reset();
            alive_.reset();
            caf::anon_send(self, done_atom::value);
          });
        },
        [this](done_atom, std::string& answer) {
          waiting_.front().deliver(std::move(answer));
          waiting_.pop_front();
        },
        [this](done_atom) {
          thread_.reset();  // it has nothing left to do
          quit();
        },
    };
  }

 private:
  ExecutorActor handle() { return caf::actor_cast<ExecutorActor>(this); }

  std::shared_ptr<void> alive_;
  std::optional<Executor> core_;  ///< only `thread_` touches these two
  std::optional<WorkerPool> thread_{std::in_place, 1};
  std::stop_source stop_;
  std::deque<caf::typed_response_promise<std::string>> waiting_;
};

}  // namespace

ExecutorActor spawn_executor(caf::actor_system& system, std::shared_ptr<MissionWorkspace> workshop,
                             std::shared_ptr<void> alive) {
  return system.spawn<ExecutorShell>(std::move(workshop), std::move(alive));
}

Result<Json> read_executor_answer(const std::string& answer) {
  const JsonDoc given = JsonDoc::trusted(answer);
  if (given["value"].exists()) return given["value"].json();
  return Error(static_cast<ErrorKind>(given["code"].integer()), given["message"].string());
}

}  // namespace helix::actors
