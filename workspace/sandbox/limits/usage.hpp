#pragma once

/// What processes and folders use, as the kernel tells it. Whatever goes while it is read counts as nothing.

#include <sys/types.h>

#include <cstdint>
#include <vector>

#include "protocol/base/file.hpp"

namespace helix::workspace {

/// A file of /proc or /sys; empty if it cannot be read.
std::string read_kernel_file(const fs::path& path);

/// The number on the line that starts with `label`; 0 if there is none.
std::uint64_t number_after(std::string_view lines, std::string_view label);

struct ProcessUsage {
  pid_t pid = 0;
  int threads = 0;
  std::uint64_t resident_bytes = 0;
  std::uint64_t processor_ticks = 0;  ///< with those of the children that it has waited for
  bool is_running = false;            ///< or waiting for a processor or a disk
};

/// The leader of a session, the others in it, and all their descendants.
std::vector<ProcessUsage> process_tree(pid_t leader);

struct MemoryUsage {
  std::uint64_t own_bytes = 0;     ///< in memory or in swap
  std::uint64_t shared_bytes = 0;  ///< mapped, and so perhaps a file of a folder in memory
};

/// What the kernel could not drop. A page that processes share counts once. It costs more than
/// `process_tree`.
MemoryUsage exact_memory(const std::vector<ProcessUsage>& processes);

/// The machine's memory, or less where a container or a service has less.
std::uint64_t machine_memory_bytes();

/// The blocks of all that is below the folders, and a block for each name. Links are not followed.
std::uint64_t disk_bytes(const std::vector<fs::path>& folders);

}  // namespace helix::workspace
