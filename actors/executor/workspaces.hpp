#pragma once

/// The port behind which executors use git, sandboxes and the disk.

#include <stop_token>

#include "config/settings.hpp"
#include "protocol/messages/jobs.hpp"

namespace helix::actors {

/// Refs that only keep a mirror whole while its node works for a mission. They are never copied.
inline constexpr std::string_view kLentRefs = "lent";

/// What one executor does with its jobs. One thread at a time uses it. Destroying it blocks.
class JobRunner {
 public:
  virtual ~JobRunner() = default;
  /// Blocks until the job is done. On a stop, a search or a command still keeps and reports its work; any
  /// other job throws.
  virtual JobResult perform(const JobRequest& request, std::stop_token stop) = 0;
};

/// What missions have on this node. Any thread may call it.
class Workspaces {
 public:
  /// Makes runners that share one workspace. It does not block, but destroying it may.
  using MakeRunner = std::function<std::unique_ptr<JobRunner>()>;

  virtual ~Workspaces() = default;
  virtual MakeRunner open() = 0;
  /// Drops `kLentRefs/workspace_id` from every mirror; all such refs if the id is empty. It blocks.
  virtual void forget_lent(const std::string& workspace_id) = 0;
  /// Blocks until these missions' workspaces have gone, and removes all that they have left.
  virtual void erase(const std::vector<std::string>& missions) = 0;
};

/// The real ones, in a data folder.
std::unique_ptr<Workspaces> make_workspaces(fs::path data_dir, const config::Settings& settings,
                                            const storage::Secrets& secrets);

}  // namespace helix::actors
