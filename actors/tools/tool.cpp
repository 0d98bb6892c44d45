#include "actors/tools/tool.hpp"

namespace helix::actors {

const JsonSchema& Tool::schema() const {
  std::call_once(compiled_, [this] {
    schema_ = JsonSchema::compiled(info_.accepted.is_null() ? info_.parameters : info_.accepted,
                                   info_.is_own() ? JsonSchema::Author::helix : JsonSchema::Author::other);
  });
  return *schema_;
}

std::optional<std::string> Tool::vet(const Json& args) const {
  check(JsonDoc(args));
  return schema().check(args);
}

}  // namespace helix::actors
