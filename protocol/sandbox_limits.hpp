#pragma once

#include "protocol/base/fields.hpp"

namespace helix {

/// The `[sandbox]` table: what one command may use.
struct SandboxLimits {
  std::optional<int> memory_mb;  ///< by default, three quarters of the machine's
  int processes = 8192;          ///< threads count too
  int disk_mb = 50 << 10;        ///< of all the folders that the sandbox writes to, its worktree included

  HELIX_FIELDS(memory_mb, processes, disk_mb)
  void validate() const {
    if (memory_mb && *memory_mb < 16) fail(ErrorKind::invalid_params, "memory_mb must be at least 16");
    if (processes < 8) fail(ErrorKind::invalid_params, "processes must be at least 8");
    if (disk_mb < 1) fail(ErrorKind::invalid_params, "disk_mb must be at least 1");
  }
};

}  // namespace helix
