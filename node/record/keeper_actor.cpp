#include "actors/system/shell.hpp"
#include "actors/tree/memory_index.hpp"
#include "node/record/keeper.hpp"

namespace helix::node {
namespace {

class KeeperActor final : public Shell, KeeperParts {
 public:
  KeeperActor(caf::actor_config& config, const KeeperParts& parts)
      : Shell(config, "the keeper of the record"), KeeperParts(parts) {}

  caf::behavior make_behavior() override { return handling<Keeper>(this); }

  void handle(const EraseSubject& asked, Done<Json> reply) {
    add(erasure_job(journal.durable(), memory_index, asked.erasure), std::move(reply));
  }

  void handle(const RemoveOldRecords& asked, Done<Json> reply) {
    add(retention_job(journal.durable(), asked), std::move(reply));
  }

  void handle(const MakeBackup& asked, Done<Json> reply) {
    add(backup_job(journal, data, wall_clock, ids, asked.folder), std::move(reply));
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
        workers,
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
        route(std::move(requests[at]), resume<Json>(hear));
      }
    }
  }

  std::deque<Asked> jobs_;  ///< the first is under way
  std::vector<Result<Json>> answers_;
  std::size_t unanswered_ = 0;
  int open_exports_ = 0;
};

}  // namespace

void spawn_keeper(ActorSystem& system, Keeper& address, const KeeperParts& parts) {
  spawn_fixed<KeeperActor>(system, address, parts);
}

}  // namespace helix::node
