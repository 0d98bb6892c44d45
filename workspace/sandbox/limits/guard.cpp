#include "workspace/sandbox/limits/guard.hpp"

#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cstring>

namespace helix::workspace {
namespace {

/// Bubblewrap's own: one outside the sandbox, and the first inside.
constexpr std::size_t kWrapperProcesses = 2;

std::uint64_t memory_limit(const SandboxLimits& limits) {
  static const std::uint64_t kDefault = machine_memory_bytes() / 4 * 3;
  return limits.memory_mb ? static_cast<std::uint64_t>(*limits.memory_mb) << 20 : kDefault;
}

/// Before Linux 5.14, RLIMIT_NPROC counted all of a user's processes, and not those of one user namespace.
bool counts_processes_by_namespace() {
  utsname system{};
  return ::uname(&system) == 0 && ::strverscmp(system.release, "5.14") >= 0;
}

std::uint64_t used_bytes(const fs::path& folder, std::int64_t kind) {
  struct statfs status {};
  if (::statfs(folder.c_str(), &status) != 0 || status.f_type != kind) return 0;
  return (status.f_blocks - status.f_bfree) * static_cast<std::uint64_t>(status.f_bsize);
}

/// Does the mount keep its place, or does a later one cover it?
bool is_uncovered(const Mount& mount, const std::vector<Mount>& mounts) {
  return std::none_of(&mount + 1, mounts.data() + mounts.size(),
                      [&](const Mount& later) { return later.target == mount.target; });
}

}  // namespace

Guard::Guard(const SandboxLimits& limits, DiskWatch& disk, std::function<void()> on_asleep)
    : memory_bytes_(memory_limit(limits)),
      processes_(limits.processes),
      disk_(disk),
      on_asleep_(std::move(on_asleep)) {
  disk_.begin_command();
}

void Guard::confine(pid_t first, const std::vector<Mount>& mounts) {
  offer_to_oom_killer(first, kSandboxOomScore);
  if (const auto& parent = delegated_cgroup()) {
    if (try_result([&] { cgroup_.emplace(*parent, memory_bytes_, processes_).add(first); }).ok()) return;
    cgroup_.reset();
  }
  // Processes can multiply faster than they are counted. This slows that, except for root, whom it spares.
  if (rlimit most{}; counts_processes_by_namespace() && ::getrlimit(RLIMIT_NPROC, &most) == 0) {
    most.rlim_max = most.rlim_cur = std::min<rlim_t>(most.rlim_cur, 2 * static_cast<rlim_t>(processes_));
    ::prlimit(first, RLIMIT_NPROC, &most, nullptr);
  }
  const std::string root = fmt::format("/proc/{}/root", first);
  memory_folders_.emplace_back(root + "/dev");
  for (const Mount& mount : mounts) {
    if (!is_uncovered(mount, mounts)) continue;
    if (mount.access == Access::hidden) memory_folders_.emplace_back(root + mount.target.string());
    if (mount.access == Access::discarded) discarded_folder_ = root + mount.target.string();
  }
}

std::optional<std::string> Guard::overrun(pid_t leader) {
  if (!cgroup_ || on_asleep_) {
    const auto processes = process_tree(leader);
    notice_sleep(processes);
    if (auto why = cgroup_ ? std::nullopt : measured_overrun(processes)) return why;
  }
  return final_overrun();
}

std::optional<std::string> Guard::final_overrun() {
  if (cgroup_ && cgroup_->was_killed())
    return cgroup_->ran_out_of_memory() ? too_much_memory() : "the machine ran out of memory";
  if (cgroup_ && cgroup_->ran_out_of_tasks()) return too_many_processes();
  return disk_.overrun();
}

std::optional<std::string> Guard::measured_overrun(const std::vector<ProcessUsage>& processes) const {
  std::int64_t threads = 0;
  std::uint64_t resident = 0;
  for (const ProcessUsage& process : processes) {
    threads += std::max(process.threads, 1);
    resident += process.resident_bytes;
  }
  if (threads > processes_) return too_many_processes();
  // Until the command has started, the sandbox's root may still be the machine's.
  const std::uint64_t files = processes.size() > kWrapperProcesses ? bytes_in_memory_folders() : 0;
  if (resident + files <= memory_bytes_) return std::nullopt;
  const MemoryUsage exact = exact_memory(processes);
  if (exact.own_bytes + std::max(exact.shared_bytes, files) <= memory_bytes_) return std::nullopt;
  return too_much_memory();
}

std::uint64_t Guard::bytes_in_memory_folders() const {
  std::uint64_t bytes = used_bytes(discarded_folder_, OVERLAYFS_SUPER_MAGIC);
  for (const fs::path& folder : memory_folders_) bytes += used_bytes(folder, TMPFS_MAGIC);
  return bytes;
}

void Guard::notice_sleep(const std::vector<ProcessUsage>& processes) {
  std::uint64_t ticks = 0;
  for (const ProcessUsage& process : processes) ticks += process.processor_ticks;
  const bool rested = std::exchange(processor_ticks_, ticks) == ticks;
  if (on_asleep_ && rested && std::ranges::none_of(processes, &ProcessUsage::is_running))
    std::exchange(on_asleep_, {})();
}

std::string Guard::too_much_memory() const {
  return fmt::format("it used more than {} MiB of memory (`sandbox.memory_mb`)", memory_bytes_ >> 20);
}

std::string Guard::too_many_processes() const {
  return fmt::format("it had more than {} processes and threads (`sandbox.processes`)", processes_);
}

}  // namespace helix::workspace
