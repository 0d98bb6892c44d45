#pragma once

#include "protocol/base/async.hpp"
#include "storage/replication/entries.hpp"

namespace helix::storage {

/// A replica's large batches, each kept for as long as its entry is in the log. All of it blocks, and
/// `spread` even waits for other nodes: that is the work of the journal's writer thread, and of no actor.
class LargeBatchFolder final : public LargeBatches {
 public:
  /// Has a majority of the replicas take a file, and tells what stood in the way, if anything.
  using Offer = std::function<void(const std::string& name, Done<> taken)>;

  LargeBatchFolder(const fs::path& data, Offer offer);

  std::string spread(std::int64_t position, const std::function<void(const fs::path&)>& write) override;
  fs::path path_of(const std::string& name) const override { return folder_ / name; }

  /// Where a file is written, until `finish` syncs it and puts it in its place.
  fs::path unfinished(const std::string& name) const { return folder_ / (name + ".part"); }
  void finish(const std::string& name) const;
  /// Removes those up to this position, with any that no entry came to name. For one thread at a time.
  void trim(std::int64_t through);

 private:
  const fs::path folder_;
  const Offer offer_;
  std::int64_t trimmed_ = 0;
};

}  // namespace helix::storage
