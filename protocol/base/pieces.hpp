#pragma once

#include <functional>

#include "protocol/base/file.hpp"

namespace helix {

/// Shows a file of any size, piece by piece. Throws as `read_file` does.
void read_pieces(const fs::path& path, const std::function<void(std::string_view)>& visit);

}  // namespace helix
