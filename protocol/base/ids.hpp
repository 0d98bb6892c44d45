#pragma once

#include <string>
#include <string_view>

namespace helix {

/// `prefix`, an underscore and a ULID. Ids made by one process sort in the order they were made.
std::string new_id(std::string_view prefix);

/// True for 1 to 64 letters, digits, `_`, `-` and `.`: text that is safe in a URL, a path and a key.
bool is_plain_id(std::string_view text);

}  // namespace helix
