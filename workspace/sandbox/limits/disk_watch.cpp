#include "workspace/sandbox/limits/disk_watch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "workspace/sandbox/limits/usage.hpp"

namespace helix::workspace {
namespace {

/// Of the disk, this much is left for the journal, or a twentieth of a small one.
constexpr std::uint64_t kKeptFreeBytes = 1 << 30;
/// Less growth than this may be the server's own writing, such as of the command's script.
constexpr std::uint64_t kSlackBytes = 1 << 20;
constexpr std::uint64_t kFullDiskSlackBytes = 16 << 20;
/// Others' deletions can hide a command's writes, so the folders are also added up by the clock.
constexpr auto kLeastSumInterval = std::chrono::seconds(2);
constexpr int kRestPerSum = 50;

/// All of it is free if it cannot be told.
fs::space_info space_of(const fs::path& folder) {
  std::error_code unknown;
  return fs::space(folder, unknown);
}

}  // namespace

DiskWatch::DiskWatch(std::vector<fs::path> folders, int limit_mb)
    : folders_(std::move(folders)),
      limit_mb_(limit_mb),
      most_free_(space_of(folders_.front()).available),
      next_sum_(Clock::now() + kLeastSumInterval) {}

void DiskWatch::begin_command() { free_at_command_ = space_of(folders_.front()).available; }

std::optional<std::string> DiskWatch::overrun() {
  const fs::space_info disk = space_of(folders_.front());
  const std::uint64_t free = disk.available;
  const std::uint64_t kept_free = std::min<std::uint64_t>(kKeptFreeBytes, disk.capacity / 20);
  if (free < kept_free && free + kFullDiskSlackBytes < free_at_command_) {
    return fmt::format(
        "the disk of the data folder is nearly full, and its last {} MiB are kept for the journal",
        kept_free >> 20);
  }

  const std::uint64_t limit = static_cast<std::uint64_t>(limit_mb_) << 20;
  const std::uint64_t allowed = std::max(limit, used_ + kSlackBytes);
  most_free_ = std::max(most_free_, free);
  const auto began = Clock::now();
  if (used_ + (most_free_ - free) <= allowed && began < next_sum_) return std::nullopt;
  const std::uint64_t used = disk_bytes(folders_);
  most_free_ = free;
  next_sum_ =
      Clock::now() + std::max<Clock::duration>(kLeastSumInterval, kRestPerSum * (Clock::now() - began));
  // Growth within the slack is not adopted, or a slow writer would never be stopped.
  if (used <= std::max(limit, used_) || used > allowed) used_ = used;
  if (used <= allowed) return std::nullopt;
  return fmt::format("its files take more than {} MiB of disk (`sandbox.disk_mb`)", limit_mb_);
}

}  // namespace helix::workspace
