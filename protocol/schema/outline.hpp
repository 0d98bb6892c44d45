#pragma once

/// Looking things up in a JSON Schema, without validating anything.

#include <string>
#include <vector>

#include "protocol/base/json.hpp"

namespace helix {

/// What a `$ref` points to inside its own document; absent for any other.
JsonView resolve_reference(JsonView root, std::string_view reference);

/// What a schema says of one argument.
struct ArgumentOutline {
  /// False if an object on the way lists its members, and the next name is not among them.
  bool exists = true;
  bool is_listed = false;               ///< by name, and not merely allowed by a free-form object
  std::vector<std::string> neighbours;  ///< the names beside the one that is missing
  bool may_be_number = true;            ///< it, or its items
  JsonView default_value;
};

/// `path` is names joined by dots, and passes through lists to their items.
ArgumentOutline outline_of(JsonView schema, std::string_view path);

}  // namespace helix
