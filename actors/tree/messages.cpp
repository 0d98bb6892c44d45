#include "actors/tree/messages.hpp"

#include "actors/tree/audience.hpp"
#include "actors/tree/signals.hpp"
#include "storage/paging.hpp"

namespace helix::actors {
namespace {

Audience inbox_audience(const Run& run, const Agent& agent) {
  Audience audience = Audience::of(run, agent);
  if (audience.subject_ids) audience.subject_ids = united(run.subject_ids, agent.subject_ids);
  return audience;
}

bool may_read(const Message& message, const Run& run, const Audience& audience) {
  return message.run_id.value_or(run.id) == run.id && audience.may_read(message);
}

}  // namespace

Message send_message(Tree& tree, NewMessage letter) {
  constexpr std::size_t kMaxBodyBytes = 1 << 20;
  const auto recipient = storage::require<Agent>(tree.rows(), letter.to_agent_id);
  if (recipient.root_agent_id != tree.stream()) {
    fail(ErrorKind::tree_boundary_violation, "{} is not in the tree of {}", recipient.id, tree.stream());
  }
  if (letter.body.text().size() > kMaxBodyBytes) {
    fail(ErrorKind::invalid_params, "body has {} bytes; the limit is {}", letter.body.text().size(),
         kMaxBodyBytes);
  }
  check_subject_ids(letter.subject_ids);
  Message message{.id = tree.new_id("msg"),
                  .from_agent_id = std::move(letter.from),
                  .to_agent_id = recipient.id,
                  .tree_root_id = tree.stream(),
                  .body = std::move(letter.body),
                  .sent_at = tree.now(),
                  .subject_ids = united({}, letter.subject_ids),
                  .run_id = std::move(letter.run_id)};
  const auto runs = message.run_id ? std::vector{storage::require<Run>(tree.rows(), *message.run_id)}
                                   : storage::select<Run>(tree.rows(), {"live", recipient.id});
  if (message.run_id) {
    const Run& run = runs.front();
    if (run.agent_id != recipient.id)
      fail(ErrorKind::invalid_params, "{} is not a run of {}", run.id, recipient.id);
    if (!run.is_live())
      fail(ErrorKind::lifecycle_conflict, "{} has ended, and would never read this", run.id);
    if (!may_read(message, run, inbox_audience(run, recipient)))
      fail(ErrorKind::invalid_params,
           "{} is not tagged with this message's subjects, so it could not read it", run.id);
    message.subject_ids = united(std::move(message.subject_ids), run.subject_ids);
  }
  if (message.subject_ids.empty()) message.subject_ids = recipient.subject_ids;
  tree.save("message.sent", message);
  for (const Run& run : runs) {
    if (may_read(message, run, inbox_audience(run, recipient)))
      send_signal(tree, run.id, Signal::Kind::message, message.id);
  }
  return message;
}

std::vector<Message> unread_messages(const storage::Reader& rows, const std::string& agent_id,
                                     const Run* reader) {
  const Audience audience =
      reader == nullptr ? Audience{} : inbox_audience(*reader, storage::require<Agent>(rows, agent_id));
  const auto is_for_reader = [&](const Message& message) {
    return reader == nullptr || may_read(message, *reader, audience);
  };
  return storage::read_page<Message>(rows, {"unread", agent_id, true}, {.limit = storage::kMaxPageSize},
                                     is_for_reader)
      .items;
}

}  // namespace helix::actors
