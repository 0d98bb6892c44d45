#pragma once

/// Control groups of version 2, in which the kernel itself holds a command to its limits.

#include <optional>

#include "protocol/base/file.hpp"

namespace helix::workspace {

/// The folder of this process's own group; none where there is no unified hierarchy.
std::optional<fs::path> own_cgroup();

/// Makes a group ready to hold those of sandboxes, and gives the folder in which to make them. None, with
/// nothing changed, unless the group was delegated to this process alone with the `memory` and `pids`
/// controllers. The process moves to a group beneath it, since a group with children can have no processes.
std::optional<fs::path> take_over_cgroup(const fs::path& own);

/// Has later sandboxes use the process's own group, if it was delegated. Call it once, before any thread or
/// child is started.
void use_delegated_cgroup();
const std::optional<fs::path>& delegated_cgroup();

/// The group of one command. Destroying it kills what is left in it, and removes it.
class Cgroup {
 public:
  /// Throws if it cannot be made.
  Cgroup(const fs::path& parent, std::uint64_t memory_bytes, int tasks);
  Cgroup(const Cgroup&) = delete;
  Cgroup& operator=(const Cgroup&) = delete;
  ~Cgroup();

  /// Its later children are in the group too. Throws if the kernel refuses.
  void add(pid_t pid) const;

  bool ran_out_of_memory() const;
  /// For want of memory, in the group or on the machine.
  bool was_killed() const;
  bool ran_out_of_tasks() const;

 private:
  fs::path path_;
};

}  // namespace helix::workspace
