#include "protocol/messages/mesh.hpp"

#include <future>

namespace helix {
std::string Mesh::ask(const std::string& node, std::string_view topic, std::string request) {
  const auto answer = std::make_shared<std::promise<Result<std::string>>>();
  auto answered = answer->get_future();
  call(node, topic, std::move(request),
       [answer](Result<std::string> outcome) { answer->set_value(std::move(outcome)); });
  return std::move(answered.get().value());
}

Error link_loss(std::string_view node) {
  return make_error(ErrorKind::node_unreachable, "the node {} cannot be reached", node);
}

}  // namespace helix
