#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace helix::storage {

/// The keys from `lower` up to, but without, `upper`.
struct Range {
  std::string lower;
  std::string upper;
  bool reverse = false;

  static Range prefix(std::string prefix);
};

/// Is shown one row, which lasts only for the call; returns whether to go on.
using RowVisitor = std::function<bool(std::string_view key, std::string_view value)>;

/// Ordered rows of bytes. A read that the disk fails throws.
class Reader {
 public:
  virtual ~Reader() = default;
  virtual std::optional<std::string> get(std::string_view key) const = 0;
  virtual void scan(const Range& range, const RowVisitor& visit) const = 0;
  /// A short keyed hash of text that may be personal. RocksDB cannot forget a key, so such text never
  /// goes into one.
  virtual std::string blind(std::string_view text) const = 0;
};

/// Rows not yet written. One with no value is a deletion.
using Changes = std::map<std::string, std::optional<std::string>, std::less<>>;

/// Scans `base` as it would be with `changes` applied. The visitor must not alter `changes`.
void scan_with(const Changes& changes, const Reader& base, const Range& range, const RowVisitor& visit);

}  // namespace helix::storage
