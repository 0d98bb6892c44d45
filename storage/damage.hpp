#pragma once

/// Telling whether a journal's files hold all that was acknowledged. Nothing here changes what they hold.

#include <vector>

#include "protocol/base/error.hpp"
#include "protocol/base/file.hpp"

namespace helix::storage {

/// What is thrown for a journal that `helix repair` can open.
class Damage : public Error {
 public:
  explicit Damage(std::string finding);
  /// The file, and what is wrong with it.
  const std::string& finding() const { return finding_; }

 private:
  std::string finding_;
};

[[noreturn]] void refuse_damage(std::string_view files, std::string_view fault);

struct WholeJournal {
  std::uint64_t last_write = 0;
  std::vector<fs::path> tables;  ///< oldest first; their blocks have not been checked
  /// Format 1 kept no mark of progress, so a record that is cut short there may have been acknowledged.
  bool may_be_wound_back = false;
};

/// Throws `Damage` unless the tables and logs hold every write, in order, as far as the mark of progress.
WholeJournal require_whole_journal(const fs::path& folder);

/// Checks every block of a table, and returns its size. One that compaction has removed meanwhile passes.
std::uintmax_t require_whole_table(const fs::path& table);

}  // namespace helix::storage
