#pragma once

/// valijson reads draft 7, and trusts its schemas: a cycle of references or a long text under a pattern
/// overflows its stack, and it passes over keywords that it does not know. So it is never given a stranger's
/// schema, but this rewriting of one, in any draft from 4 to 2020-12.

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "protocol/schema/json_schema.hpp"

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

/// The keyword by which a rewritten subschema names its `ExtraChecks`.
inline constexpr std::string_view kExtraKeyword = "x-extra";

/// What one subschema asks that is not left to valijson. A *part* is an index into `RewrittenSchema::parts`.
struct ExtraChecks {
  std::vector<std::string> types;  ///< any when empty
  std::optional<Pattern> pattern;
  std::string pattern_text;
  std::optional<std::int64_t> min_length;
  std::optional<std::int64_t> max_length;
  std::optional<double> multiple_of;
  std::optional<std::size_t> reference;     ///< a part that the value must fit too
  std::optional<std::size_t> unique_items;  ///< the same, at a cost that grows with the square of a list

  std::vector<std::string> listed_members;
  std::vector<std::pair<Pattern, std::size_t>> patterned_members;
  std::optional<std::size_t> other_members;
  bool refuses_other_members = false;

  std::string unchecked;  ///< what it asks that cannot be applied
  int depth = 0;          ///< within its part
  std::int64_t steps = 1;
};

struct RewrittenSchema {
  std::vector<Json> parts;  ///< draft 7 with no references or patterns; the first is the root
  std::vector<ExtraChecks> extras;
};

/// Throws for a schema that is too large.
RewrittenSchema rewrite_schema(JsonView schema, JsonSchema::Author author);

}  // namespace helix
