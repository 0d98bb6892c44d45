#include "actors/tree/messages.hpp"

#include "actors/journal/paging.hpp"
#include "actors/run/control.hpp"
#include "protocol/base/ids.hpp"

namespace helix::actors {

Message send_message(Tree& tree, std::string from, const std::string& to_agent_id, Json body,
                     const std::vector<std::string>& subject_ids) {
  constexpr std::size_t kMaxBodyBytes = 1 << 20;
  const auto recipient = storage::require<Agent>(tree.rows(), to_agent_id);
  if (recipient.root_agent_id != tree.stream()) {
    fail(Code::tree_boundary_violation, "{} is not in the tree of {}", recipient.id, tree.stream());
  }
  if (body.text().size() > kMaxBodyBytes) {
    fail(Code::invalid_params, "body has {} bytes; the limit is {}", body.text().size(), kMaxBodyBytes);
  }
  Message message{.id = new_id("msg"),
                  .from_agent_id = std::move(from),
                  .to_agent_id = recipient.id,
                  .tree_root_id = tree.stream(),
                  .body = std::move(body),
                  .sent_at = tree.now(),
                  .subject_ids = subject_ids.empty() ? recipient.subject_ids : subject_ids};
  tree.save("message.sent", message);
  signal_live_runs(tree, recipient.id, Signal::Kind::message, message.id);
  return message;
}

std::vector<Message> unread_messages(const storage::Reader& rows, const std::string& agent_id) {
  return read_page<Message>(rows, {"unread", agent_id, true}, {.limit = kMaxPageSize}).items;
}

}  // namespace helix::actors
