#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

namespace helix {

/// A regular expression from a stranger's schema, read as JavaScript would. Any thread may use it.
class Pattern {
 public:
  explicit Pattern(std::string_view expression);

  /// Whether it matches anywhere in the text. None if it cannot be compiled, or would take more work than
  /// `steps_left`, which it counts down.
  std::optional<bool> search(std::string_view text, std::int64_t& steps_left) const;

 private:
  std::shared_ptr<void> code_;
};

}  // namespace helix
