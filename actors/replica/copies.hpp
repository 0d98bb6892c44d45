#pragma once

/// Copies of a whole journal, for replicas that the log cannot bring up to date.

#include "actors/replica/large_batches.hpp"
#include "storage/replication/journal_copy.hpp"

namespace helix::actors {

/// Gives copies to other nodes. It makes and removes them in `lane`, whose width must be 1.
void serve_copies(storage::Journal& journal, const fs::path& data, Mesh& mesh, FileTransfer& transfers,
                  Workers& lane);
/// Removes the copies that are being given, whose takers then start again. Call it in that lane.
void withdraw_copies(const fs::path& data);

/// Takes one copy at a time, and follows the log meanwhile. It is part of the member's actor.
class CopyTaker {
 public:
  /// Hears, on a worker, up to where the log is needed no more.
  using Kept = std::function<void(const storage::LogMark&)>;

  CopyTaker(const ActorContext& actor, fs::path data, Mesh& mesh, const FileTransfer& transfers,
            storage::SharedLog& log, LargeBatchExchange& batches)
      : actor_(actor),
        data_(std::move(data)),
        mesh_(mesh),
        transfers_(transfers),
        log_(log),
        batches_(batches) {}

  /// Calls `done`, in the actor, once the copy is left for the next start to put in place.
  void take(std::string source, const Kept& kept, Done<> done);

 private:
  void fetch_file(std::size_t index);
  void keep_up();
  /// Adds what is new in the log to the backlog. What it cannot read now is left for later.
  void extend_backlog();
  void after_extending(const Result<>& extended);
  void end(const Result<>& outcome);

  const ActorContext& actor_;
  const fs::path data_;
  Mesh& mesh_;
  const FileTransfer& transfers_;
  storage::SharedLog& log_;
  LargeBatchExchange& batches_;

  std::string source_;
  Done<> done_;
  std::optional<Result<>> fetched_;  ///< once all files have come, or one has failed
  bool is_resting_ = false;          ///< between two extensions of the backlog
  // One piece of work at a time uses these.
  std::optional<storage::IncomingCopy> copy_;
  std::optional<storage::LogReader> reader_;
};

}  // namespace helix::actors
