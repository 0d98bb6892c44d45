#pragma once

#include "protocol/base/file.hpp"

namespace helix {

/// Puts a file's bytes, or a folder's entries, on disk. Throws as `read_file` does.
void sync_path(const fs::path& path);

}  // namespace helix
