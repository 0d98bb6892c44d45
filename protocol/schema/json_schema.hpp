#pragma once

#include <memory>
#include <optional>
#include <string>

#include "protocol/base/json.hpp"

namespace helix {

/// A compiled JSON Schema. Whatever the schema and the value, checking takes bounded time and stack, and
/// fetches nothing. `format` is a note, as the standard has it. Any thread may use one.
class JsonSchema {
 public:
  /// In a schema of Helix's own, an optional member may be null, and one that is not listed is refused.
  enum class Author { other, helix };

  /// Equal schemas are compiled once.
  static std::shared_ptr<const JsonSchema> compiled(const Json& schema, Author author = Author::other);

  JsonSchema(const Json& schema, Author author);
  ~JsonSchema();

  /// Throws `invalid_params`, naming the members at fault, if the value does not fit. If it met a part of the
  /// schema that cannot be applied, such as a reference to another document, that is returned.
  std::optional<std::string> check(const Json& value) const;

  /// The first such part, if there is one that any value could meet.
  std::optional<std::string> gap() const;

  JsonView source() const { return source_; }

 private:
  struct Compiled;

  JsonDoc source_;
  std::unique_ptr<Compiled> compiled_;
};

}  // namespace helix
