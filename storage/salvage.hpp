#pragma once

#include <vector>

#include "protocol/base/file.hpp"
#include "storage/reader.hpp"

namespace helix::storage {

/// What a damaged journal has lost.
struct Losses {
  /// How many writes are gone from its end; unknown if the mark of progress is lost too.
  std::optional<std::uint64_t> last_writes;
  /// Keys among which rows may be missing, or be older than they were.
  std::vector<Range> rows;
};

/// Makes `whole`, a new folder, a journal with all the rows of `damaged` that can be read, and its logged
/// writes up to the first that is lost. Index entries are left out. `damaged` is not changed.
Losses salvage(const fs::path& damaged, const fs::path& whole);

/// "from KEY to KEY", for a person.
std::string describe(const Range& keys);

}  // namespace helix::storage
