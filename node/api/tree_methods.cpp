#include "actors/tree/memory.hpp"
#include "actors/tree/memory_index.hpp"
#include "actors/tree/messages.hpp"
#include "node/api/handlers.hpp"
#include "protocol/base/ids.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors::api {
namespace {

/// A tree is known by its stream, which outlasts a root agent that has been erased.
std::string named_tree(const Call& call) {
  std::string root = call.text("tree_root_id");
  if (!root.starts_with("agt_") || !is_plain_id(root) || call.services.journal->head(root).seq == 0) {
    fail(ErrorKind::tree_boundary_violation, "\"{}\" is not the root agent of a tree", clip(root, 80));
  }
  return root;
}

}  // namespace

void memory_write(const Call& call) {
  call.transact(named_tree(call), [write = from_json<MemoryWrite>(call.params)](Tree& tree) {
    return to_json(write_memory(tree, write, tree.stream(), {}));
  });
}

void memory_read(const Call& call) {
  call.reply(
      read_memory(call.rows, named_tree(call), from_json<MemoryRead>(call.params), now()).json("records"));
}

void memory_search(const Call& call) {
  const Json found =
      to_json(call.services.memory_index->search(named_tree(call), from_json<MemorySearch>(call.params)));
  call.reply(json_object("items", found, "records", found));
}

void memory_delete(const Call& call) {
  const auto filter = from_json<MemoryFilter>(call.params);
  std::string root;
  if (call.optional_text("tree_root_id")) {
    root = named_tree(call);
  } else if (!filter.id) {
    fail(ErrorKind::invalid_params, "id or tree_root_id is required");
  } else if (const auto record = storage::get<MemoryRecord>(call.rows, *filter.id)) {
    root = record->tree_root_id;
  } else {
    return call.reply(json_object("deleted", 0));
  }
  call.transact(root, [filter](Tree& tree) { return json_object("deleted", delete_memory(tree, filter)); });
}

void message_send(const Call& call) {
  const auto recipient = call.named<Agent>("to_agent_id");
  const std::string root = call.optional_text("tree_root_id") ? named_tree(call) : recipient.root_agent_id;
  const NewMessage letter{"key:" + call.caller.name, recipient.id, call.optional_text("run_id"),
                          call.param<Json>("body"), call.list<std::string>("subject_ids")};
  call.transact(root, [letter](Tree& tree) { return to_json(send_message(tree, letter)); });
}

void message_inbox(const Call& call) {
  const std::string agent_id = call.named<Agent>("agent_id").id;
  const auto run = call.optional_text("run_id") ? std::optional(call.named<Run>("run_id")) : std::nullopt;
  if (run && run->agent_id != agent_id)
    fail(ErrorKind::invalid_params, "{} is not a run of {}", run->id, agent_id);
  call.reply(json_object("messages", unread_messages(call.rows, agent_id, run ? &*run : nullptr)));
}

void message_list(const Call& call) {
  const auto agent_id = call.optional_text("agent_id");
  const auto root = call.optional_text("tree_root_id");
  const auto run_id = call.optional_text("run_id");
  storage::Query query;
  if (run_id) query = {"agent", call.named<Run>("run_id").agent_id};
  if (root) query = {"root", *root};
  if (agent_id) query = {"agent", *agent_id};
  const auto page = storage::read_page<Message>(
      call.rows, query, from_json<storage::PageRequest>(call.params), [&](const Message& message) {
        return root.value_or(message.tree_root_id) == message.tree_root_id &&
               (!run_id || message.run_id == run_id);
      });
  call.reply(page.json("messages"));
}

}  // namespace helix::actors::api
