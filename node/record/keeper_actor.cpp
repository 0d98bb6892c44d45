#include "actors/system/shell.hpp"
#include "actors/tree/memory_index.hpp"
#include "node/record/keeper.hpp"

namespace helix::node {
namespace {

class KeeperActor final : public Shell {
 public:
  KeeperActor(caf::actor_config& config, storage::Journal* journal, const storage::DataFolder* data,
              MemoryIndex* memory_index, const WallClock* clock, IdSource* ids, Workers* workers,
              RouteRequest route)
      : Shell(config, "the keeper of the record"),
        journal_(*journal),
        data_(*data),
        memory_index_(*memory_index),
        wall_clock_(*clock),
        ids_(*ids),
        workers_(*workers),
        route_(std::move(route)) {}

  caf::behavior make_behavior() override { return handling<Keeper>(this); }

  void handle(const EraseSubject& asked, Done<Json> reply) {
    add(erasure_job(journal_.durable(), memory_index_, asked.erasure), std::move(reply));
  }

  void handle(const RemoveOldRecords& asked, Done<Json> reply) {
    add(retention_job(journal_.durable(), asked), std::move(reply));
  }

  void handle(const MakeBackup& asked, Done<Json> reply) {
    add(backup_job(journal_, data_, wall_clock_, ids_, asked.folder), std::move(reply));
  }

  void handle(const NoteExport& note) { open_exports_ += note.is_open ? 1 : -1; }

  void handle(FindChores /*asked*/, const Done<bool>& reply) { reply(!jobs_.empty() || open_exports_ > 0); }

 private:
  struct Asked {
    std::shared_ptr<KeeperJob> job;
    Done<Json> reply;
  };

  void add(std::shared_ptr<KeeperJob> job, Done<Json> reply) {
    jobs_.push_back({std::move(job), std::move(reply)});
    if (jobs_.size() == 1) advance();
  }

  void advance() {
    offload(
        workers_,
        [job = jobs_.front().job, answers = std::exchange(answers_, {})] { return job->advance(answers); },
        [this](Result<std::vector<KeeperRequest>> requests) {
          if (requests.ok() && !requests.value().empty()) return run(std::move(requests.value()));
          const Asked ended = std::move(jobs_.front());
          jobs_.pop_front();
          ended.reply(requests.ok() ? Result<Json>(ended.job->result()) : requests.error());
          if (!jobs_.empty()) advance();
        });
  }

  void run(std::vector<KeeperRequest> requests) {
    answers_.resize(unanswered_ = requests.size());
    for (std::size_t at = 0; at < requests.size(); ++at) {
      const auto hear = [this, at](Result<Json> answer) {
        answers_[at] = std::move(answer);
        if (--unanswered_ == 0) advance();
      };
      if (const auto* wait = std::get_if<Millis>(&requests[at])) {
        after(*wait, [hear] { hear(Json{}); });
      } else {
        route_(std::move(requests[at]), resume<Json>(hear));
      }
    }
  }

  storage::Journal& journal_;
  const storage::DataFolder& data_;
  MemoryIndex& memory_index_;
  const WallClock& wall_clock_;
  IdSource& ids_;
  Workers& workers_;
  const RouteRequest route_;
  std::deque<Asked> jobs_;  ///< the first is under way
  std::vector<Result<Json>> answers_;
  std::size_t unanswered_ = 0;
  int open_exports_ = 0;
};

}  // namespace

void spawn_keeper(ActorSystem& system, Keeper& address, storage::Journal& journal,
                  const storage::DataFolder& data, MemoryIndex& memory_index, const WallClock& clock,
                  IdSource& ids, Workers& workers, RouteRequest route) {
  spawn_fixed<KeeperActor>(system, address, &journal, &data, &memory_index, &clock, &ids, &workers,
                           std::move(route));
}

}  // namespace helix::node
