#include "actors/tree/memory.hpp"
#include "actors/tree/memory_index.hpp"
#include "actors/tree/messages.hpp"
#include "node/api/methods.hpp"
#include "protocol/base/ids.hpp"
#include "protocol/base/text.hpp"

namespace helix::node {
namespace {

/// A tree is known by its stream, which outlasts a root agent that has been erased.
std::string named_tree(const Call& call, storage::Journal& journal) {
  std::string root = call.text("tree_root_id");
  if (!root.starts_with("agt_") || !is_plain_id(root) || journal.head(root).seq == 0) {
    fail(ErrorKind::tree_boundary_violation, "\"{}\" is not the root agent of a tree", clip(root, 80));
  }
  return root;
}

void memory_write(const Call& call, storage::Journal& journal, const Trees& trees) {
  auto write = from_json<MemoryWrite>(call.params);
  trees.send(ToTree{named_tree(call, journal), std::move(write)}, call.reply);
}

void memory_read(const Call& call, storage::Journal& journal) {
  call.reply(read_memory(call.rows, named_tree(call, journal), from_json<MemoryRead>(call.params), call.now)
                 .json("records"));
}

void memory_search(const Call& call, storage::Journal& journal, MemoryIndex& memory_index) {
  const Json found =
      to_json(memory_index.search(named_tree(call, journal), from_json<MemorySearch>(call.params)));
  call.reply(json_object("items", found, "records", found));
}

void memory_delete(const Call& call, storage::Journal& journal, const Trees& trees) {
  const auto filter = from_json<MemoryFilter>(call.params);
  std::string root;
  if (call.optional_text("tree_root_id")) {
    root = named_tree(call, journal);
  } else if (!filter.id) {
    fail(ErrorKind::invalid_params, "id or tree_root_id is required");
  } else if (const auto record = storage::get<MemoryRecord>(call.rows, *filter.id)) {
    root = record->tree_root_id;
  } else {
    return call.reply(json_object("deleted", 0));
  }
  trees.send(ToTree{root, filter}, call.reply);
}

void memory_list(const Call& call) {
  const std::string root = call.named<Agent>("agent_id").root_agent_id;
  const auto request = from_json<storage::PageRequest>(call.params);
  const std::string words = call.optional_text("query").value_or("");
  // The index orders a tree's records by namespace first, so a cursor is found by passing it.
  bool past_cursor = request.cursor.empty();
  const auto page = storage::read_page<MemoryRecord>(
      call.rows, memory_query(call.rows, root, std::nullopt), {.limit = request.limit},
      [&](const MemoryRecord& record) {
        return std::exchange(past_cursor, past_cursor || record.id == request.cursor) &&
               !record.is_expired(call.now) &&
               has_words(fmt::format("{} {} {}", record.space, record.key, record.value.text()), words);
      });
  call.reply(page.json("records"));
}

void message_send(const Call& call, storage::Journal& journal, const Trees& trees) {
  const auto recipient = call.named<Agent>("to_agent_id");
  const std::string root =
      call.optional_text("tree_root_id") ? named_tree(call, journal) : recipient.root_agent_id;
  const NewMessage letter{"key:" + call.caller.name, recipient.id, call.optional_text("run_id"),
                          call.param<Json>("body"), call.list<std::string>("subject_ids")};
  trees.send(ToTree{root, letter}, call.reply);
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

}  // namespace

MethodRows tree_methods(storage::Journal& journal, MemoryIndex& memory_index, const Trees& trees) {
  return {
      {{"memory.write", "memory.write", "self.learning_memory"},
       given(memory_write, journal, trees),
       "tree_root_id namespace key value subject_id ttl_seconds",
       Extras::allowed},
      {{"memory.read", "memory.read", "self.learning_memory"},
       given(memory_read, journal),
       "tree_root_id namespace key subject_id cursor limit",
       Extras::allowed},
      {{"memory.search", "memory.read", "self.learning_memory"},
       given(memory_search, journal, memory_index),
       "tree_root_id namespace query k subject_id",
       Extras::allowed,
       "",
       Pace::may_block},
      // A filter that was dropped here would delete more than was meant.
      {{"memory.delete", "memory.write", "self.learning_memory"},
       given(memory_delete, journal, trees),
       "tree_root_id id namespace key subject_id"},
      {{"memory.list", "memory.read", "self.learning_memory"}, memory_list, "agent_id query cursor limit"},
      {{"message.send", "run.create", "messaging.peer"},
       given(message_send, journal, trees),
       "to_agent_id body run_id subject_ids tree_root_id",
       Extras::allowed,
       "run.read"},
      {{"message.inbox", "run.read", "messaging.peer"}, message_inbox, "agent_id run_id", Extras::allowed},
      {{"message.list", "run.read", "messaging.peer"},
       message_list,
       "agent_id run_id tree_root_id cursor limit",
       Extras::allowed},
  };
}

}  // namespace helix::node
