#include "actors/tree/subjects.hpp"
#include "node/record/keeper.hpp"
#include "node/telemetry/log.hpp"
#include "protocol/base/crypto.hpp"
#include "protocol/base/steps.hpp"
#include "storage/streams.hpp"

namespace helix::node {
namespace {

constexpr std::size_t kSessionsPerCommit = 1000;

class RetentionJob final : public KeeperJob {
 public:
  RetentionJob(const storage::Reader& rows, const RemoveOldRecords& asked)
      : rows_(rows), cutoff_(asked.cutoff), dry_run_(asked.dry_run) {
    then(&RetentionJob::find_top_runs, &RetentionJob::remove_families, &RetentionJob::remove_sessions,
         &RetentionJob::sweep_keys, &RetentionJob::finish);
  }

 private:
  bool is_old(const Run& run) const { return run.ended_at && *run.ended_at <= cutoff_; }

  void find_top_runs() {
    storage::scan<Run>(rows_, {.oldest_first = true}, [&](const Run& run) {
      if (is_old(run)) top_run_ids_.insert(run.top_run_id());
      return true;
    });
    // Only its run can clear a signal.
    for (const Signal& signal : storage::select<Signal>(rows_, {})) {
      if (const auto run = storage::get<Run>(rows_, signal.run_id)) top_run_ids_.erase(run->top_run_id());
    }
  }

  /// Some at a time, as each command lists every row of its runs.
  void remove_families() {
    for (std::size_t left = kMaxKeeperRequestsAtOnce; left > 0 && !top_run_ids_.empty(); --left)
      remove_family(top_run_ids_.extract(top_run_ids_.begin()).value());
    if (!top_run_ids_.empty()) then(&RetentionJob::remove_families);
  }

  /// A top run and its descendants share an account and tell of each other, so they go together.
  void remove_family(const std::string& top_run_id) {
    auto runs = storage::select<Run>(rows_, {"ancestor", top_run_id});
    if (auto top = storage::get<Run>(rows_, top_run_id)) runs.push_back(std::move(*top));
    if (!std::ranges::all_of(runs, [this](const Run& run) { return is_old(run); })) return;
    RemoveRuns removal{.misplaced_holds = legal_holds_.misplaced(rows_), .dry_run = dry_run_};
    // Nothing but an erasure changes an ended run, so its rows can be listed outside its owner.
    for (const Run& run : runs) {
      const storage::Head head = storage::read_head(rows_, run.id);
      removal.family.push_back({run, head.seq, to_hex(head.hash), storage::stream_keys(rows_, run.id)});
    }
    ask(ToTree{runs.front().root_agent_id, std::move(removal)},
        [this](const Json& answer) { count(from_json<Removed>(answer)); });
  }

  void count(const Removed& more) {
    removed_.runs += more.runs;
    removed_.events += more.events;
    removed_.holds += more.holds;
    removed_.artifacts += more.artifacts;
    removed_.kept_for_legal_hold += more.kept_for_legal_hold;
    std::ranges::copy(more.missions, std::back_inserter(removed_.missions));
  }

  /// A session's time is only in the event that opened it.
  void remove_sessions() {
    std::vector<Session> old;
    storage::read_events(rows_, ToAccess::stream, 0, [&](const storage::SealedEvent& sealed) {
      const Event event = sealed.event();
      if (event.type() != "session.opened" || event.time() > cutoff_) return true;
      if (auto session = storage::get<Session>(rows_, event.payload()["id"].view()))
        old.push_back(std::move(*session));
      return true;
    });
    removed_.sessions = old.size();
    if (dry_run_) return;
    for (auto& some : batches_of(old, kSessionsPerCommit)) ask(ToAccess{RemoveSessions{std::move(some)}});
  }

  void sweep_keys() {
    if (dry_run_ || removed_.runs + removed_.sessions == 0) return;
    ask(ToCatalog{SweepIdempotencyKeys{}}, [this](const Json&) { ask(PurgeFiles{}); });
  }

  void finish() {
    result_ = to_json(removed_);
    if (dry_run_) return;
    log_record(config::LogLevel::info, "records.removed", result_);
    ask(SweepMirrors{});
  }

  const storage::Reader& rows_;
  const Time cutoff_;
  const bool dry_run_;
  std::set<std::string> top_run_ids_;  ///< of the families that are still to be looked at
  LegalHolds legal_holds_;
  Removed removed_;
};

}  // namespace

std::unique_ptr<KeeperJob> retention_job(const storage::Reader& durable, const RemoveOldRecords& asked) {
  return std::make_unique<RetentionJob>(durable, asked);
}

}  // namespace helix::node
