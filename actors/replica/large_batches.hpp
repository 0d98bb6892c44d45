#pragma once

#include "actors/mesh/file_transfer.hpp"
#include "actors/replica/actor_context.hpp"
#include "actors/replica/standing.hpp"
#include "protocol/messages/cluster.hpp"
#include "storage/replication/large_batch_folder.hpp"
#include "storage/replication/log_reader.hpp"

namespace helix::actors {

using SharedView = std::shared_ptr<const storage::LogView>;

/// Hands large batches from replica to replica. It is part of the member's actor, and calls each `Done`
/// there.
class LargeBatchExchange {
 public:
  LargeBatchExchange(const ActorContext& actor, const MemberAddress& address,
                     const PublishedStanding& standing, const fs::path& data, Mesh& mesh,
                     FileTransfer& transfers);

  storage::LargeBatchFolder& folder() { return folder_; }

  /// Takes it from the first of `sources` that has it, unless it is here.
  void fetch(const std::string& name, std::vector<std::string> sources, Done<> done);
  /// Has `reader` open the entries of `view`, and fetches the large batches that it lacks for them.
  void open_entries(storage::LogReader& reader, const SharedView& view, const Done<>& done);

 private:
  /// Runs on the journal's writer thread.
  void offer(const std::string& name, const Done<>& taken) const;
  void fetch_first();
  void try_next(const std::string& name, std::vector<std::string> sources, std::string_view problem);
  void end_fetch(const std::string& name, const Result<>& outcome);

  const ActorContext& actor_;
  const PublishedStanding& standing_;
  Mesh& mesh_;
  FileTransfer& transfers_;
  storage::LargeBatchFolder folder_;
  std::map<std::string, std::vector<Done<>>> awaited_;  ///< by name
  /// With their sources. One is fetched at a time, so that a slow replica first gets the one that it needs
  /// next.
  std::deque<std::pair<std::string, std::vector<std::string>>> queued_;
};

}  // namespace helix::actors
