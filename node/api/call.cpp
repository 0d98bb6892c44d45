#include "node/api/call.hpp"

namespace helix::actors {

void Call::require_if_negotiating(std::string_view capability) const {
  if (session) session->require(capability);
}

void Call::require_owner() const {
  if (!caller.is_owner()) fail(ErrorKind::authz_denied, "only the owner's key may do this");
}

}  // namespace helix::actors
