#pragma once

#include "protocol/base/file.hpp"

namespace helix::storage {

/// Makes the logs of a journal in format 1 ordinary ones, and checks them as far as that format allows.
/// Throws `Damage` if they have lost a record, and returns false if the last is cut short.
bool take_over_format1_logs(const fs::path& folder);

}  // namespace helix::storage
