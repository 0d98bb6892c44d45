#include "protocol/messages/mesh.hpp"

namespace helix {

Error link_loss(std::string_view node) {
  return make_error(ErrorKind::node_unreachable, "the node {} cannot be reached", node);
}

}  // namespace helix
