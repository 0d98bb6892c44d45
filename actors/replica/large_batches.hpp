#pragma once

#include <atomic>

#include "actors/mesh/file_transfer.hpp"
#include "actors/replica/entries.hpp"
#include "actors/system/worker_pool.hpp"

namespace helix::actors {

/// A replica's annexes, each kept for as long as its entry is in the log. Any thread that may block may call.
class LargeBatchFolder final : public LargeBatches {
 public:
  /// `replicas` gives those that have joined.
  LargeBatchFolder(const fs::path& data, Mesh& mesh, FileTransfer& parcels,
                   std::function<std::vector<std::string>()> replicas);

  std::string spread(std::int64_t position, const std::function<void(const fs::path&)>& write) override;
  fs::path obtain(const std::string& name) override;
  /// Removes those up to this position, with any that no entry came to name.
  void trim(std::int64_t through);

 private:
  void await_majority(const std::string& name);
  /// Takes it from the first of `sources` that has it.
  void fetch(const std::string& name, const std::vector<std::string>& sources);
  void add(const std::string& name, const std::function<void(const fs::path&)>& write);

  const fs::path folder_;
  Mesh& mesh_;
  FileTransfer& transfers_;
  const std::function<std::vector<std::string>()> replicas_;
  std::mutex fetching_;
  std::atomic<std::int64_t> trimmed_ = 0;
  WorkerPool taker_{1};
};

}  // namespace helix::actors
