#pragma once

#include "protocol/grants.hpp"
#include "workspace/sandbox/limits/cgroup.hpp"
#include "workspace/sandbox/limits/disk_watch.hpp"
#include "workspace/sandbox/limits/usage.hpp"
#include "workspace/sandbox/view.hpp"

namespace helix::workspace {

/// Holds one command to a sandbox's limits. The kernel does it where a cgroup can be made. Elsewhere the
/// command's processes are measured several times a second: a limit on address space would break Node and
/// the JVM, which reserve far more than they use.
class Guard {
 public:
  /// `on_asleep` may be empty. It is called once, when the command has used no processor between two looks.
  Guard(const SandboxLimits& limits, DiskWatch& disk, std::function<void()> on_asleep);

  /// Takes the first process of a sandbox with these mounts, before it has started the command.
  void confine(pid_t first, const std::vector<Mount>& mounts);

  /// Why the command must stop, if it must. `leader` is the child that was started.
  std::optional<std::string> overrun(pid_t leader);
  /// The same, for a command that has ended.
  std::optional<std::string> final_overrun();

 private:
  std::optional<std::string> measured_overrun(const std::vector<ProcessUsage>& processes) const;
  std::uint64_t bytes_in_memory_folders() const;
  void notice_sleep(const std::vector<ProcessUsage>& processes);
  std::string too_much_memory() const;
  std::string too_many_processes() const;

  const std::uint64_t memory_bytes_;
  const int processes_;
  DiskWatch& disk_;
  std::function<void()> on_asleep_;
  std::optional<std::uint64_t> processor_ticks_;
  std::optional<Cgroup> cgroup_;
  std::vector<fs::path> memory_folders_;  ///< as seen from outside
  fs::path discarded_folder_;             ///< one of those whose writes all go to one file system in memory
};

}  // namespace helix::workspace
