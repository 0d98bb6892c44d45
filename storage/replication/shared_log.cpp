#include "storage/replication/shared_log.hpp"

#include "protocol/base/text.hpp"

namespace helix::storage {

using Kind = Etcd::Operation::Kind;

LogView SharedLog::read(std::int64_t after, std::int64_t most) {
  auto outcome = etcd_.transact({.then = {{Kind::get, state_key(""), state_key("\xff")},
                                          {Kind::find, entry_key(after)},
                                          {Kind::get, entry_key(after + 1), entry_key(after + 1 + most)}}});
  LogView view{.reaches = false, .after = after};
  for (auto& [key, value, created] : outcome.rows) {
    if (key == entry_key(after + 1 + std::ssize(view.entries))) {
      view.entries.push_back(std::move(value));
    } else if (key == entry_key(after)) {
      view.reaches = true;
    } else if (key == state_key("index")) {
      view.index = whole_number(value, "etcd's " + key);
    } else if (key == state_key("restored")) {
      view.restored = true;
    } else if (key == state_key("journal")) {
      view.journal = value;
    } else if (key == state_key("leader")) {
      view.leader = value;
      view.term = created;
    } else if (key == state_key("trimmed")) {
      view.trimmed = whole_number(value, "etcd's " + key);
    } else if (key.starts_with(replica_key(""))) {
      view.roster[key.substr(replica_key("").size())] = from_json<ReplicaProgress>(JsonDoc::parse(value));
    }
  }
  view.reaches = view.reaches || after <= view.trimmed;
  return view;
}

void SharedLog::found(const std::string& journal) {
  const std::string key = state_key("journal");
  etcd_.transact({{{key, 0}}, {{Kind::put, key, "", journal}}});
}

void SharedLog::report(const std::string& replica, const ReplicaProgress& progress) {
  etcd_.transact({.then = {{Kind::put, replica_key(replica), "", to_json(progress).text()}}});
}

void SharedLog::forget(const std::string& replica) {
  etcd_.transact({.then = {{Kind::remove, replica_key(replica)}}});
}

std::optional<std::int64_t> SharedLog::campaign(const std::string& replica, std::int64_t lease) {
  const std::string key = state_key("leader");
  const auto outcome = etcd_.transact({{{key, 0}}, {{Kind::put, key, "", replica, lease}}});
  return outcome.succeeded ? std::optional(outcome.revision) : std::nullopt;
}

std::optional<std::int64_t> SharedLog::append(std::int64_t term, std::int64_t position,
                                              const std::string& entry, std::int64_t previous) {
  const std::string key = entry_key(position);
  Etcd::Transaction transaction{{{state_key("leader"), term}, {key, 0}},
                                {{Kind::put, key, "", entry}},
                                {{Kind::get, key}, {Kind::get, state_key("trimmed")}}};
  if (previous != 0) transaction.if_created.emplace_back(entry_key(position - 1), previous);
  const auto outcome = etcd_.transact(transaction);
  if (outcome.succeeded) return outcome.revision;
  for (const auto& row : outcome.rows) {
    // An earlier try may have arrived without its answer.
    if (row.key == key) return row.value == entry ? std::optional(row.created) : std::nullopt;
    if (previous != 0 && whole_number(row.value, "etcd's " + row.key) == position - 1)
      return append(term, position, entry, 0);
  }
  return std::nullopt;
}

std::optional<std::int64_t> SharedLog::trim(std::int64_t term, std::int64_t through) {
  // A try that arrives late must not bring `trimmed` back, so it needs its last entry to be there still.
  const auto last = etcd_.transact({.then = {{Kind::find, entry_key(through)}}});
  if (last.rows.empty()) return std::nullopt;
  const auto outcome =
      etcd_.transact({{{state_key("leader"), term}, {entry_key(through), last.rows.front().created}},
                      {{Kind::put, state_key("trimmed"), "", std::to_string(through)},
                       {Kind::remove, entry_key(0), entry_key(through + 1)}}});
  return outcome.succeeded ? std::optional(outcome.revision) : std::nullopt;
}

bool SharedLog::compact(std::int64_t revision) {
  const auto done = try_result([&] { etcd_.compact(revision); });
  if (done.ok() || done.error().kind() == ErrorKind::not_found) return true;
  if (done.error().kind() != ErrorKind::authz_denied) throw Error(done.error());
  return false;
}

bool SharedLog::is_compacted(std::int64_t revision) {
  const auto read = try_result([&] {
    etcd_.transact({.then = {{.kind = Kind::find, .key = state_key("journal"), .revision = revision - 1}}});
  });
  if (!read.ok() && read.error().kind() != ErrorKind::not_found) throw Error(read.error());
  return !read.ok();
}

void SharedLog::note_index(std::int64_t term, std::int64_t index) {
  etcd_.transact(
      {{{state_key("leader"), term}}, {{Kind::put, state_key("index"), "", std::to_string(index)}}});
}

void SharedLog::note_restore(std::int64_t term) {
  etcd_.transact({{{state_key("leader"), term}}, {{Kind::put, state_key("restored")}}});
}

void SharedLog::end_restore(std::int64_t term) {
  etcd_.transact({{{state_key("leader"), term}},
                  {{Kind::remove, state_key("restored")}, {Kind::remove, state_key("index")}}});
}

}  // namespace helix::storage
