#include "actors/cluster/shared_log.hpp"

namespace helix::actors {

using Kind = clients::Etcd::Operation::Kind;

LogView SharedLog::read(std::int64_t after, std::int64_t most) {
  auto outcome = etcd_.transact({.then = {{Kind::get, state_key(""), state_key("\xff")},
                                          {Kind::get, entry_key(after + 1), entry_key(after + 1 + most)}}});
  LogView view;
  for (auto& [key, value, created] : outcome.rows) {
    if (key == entry_key(after + 1 + std::ssize(view.entries))) {
      view.entries.push_back(std::move(value));
    } else if (key == state_key("journal")) {
      view.journal = value;
    } else if (key == state_key("leader")) {
      view.leader = value;
      view.term = created;
    } else if (key == state_key("trimmed")) {
      view.trimmed = std::stoll(value);
    } else if (key.starts_with(replica_key(""))) {
      view.roster[key.substr(replica_key("").size())] = from_json<Progress>(JsonDoc::parse(value));
    }
  }
  return view;
}

void SharedLog::found(const std::string& journal) {
  const std::string key = state_key("journal");
  etcd_.transact({{{key, 0}}, {{Kind::put, key, "", journal}}});
}

void SharedLog::report(const std::string& replica, const Progress& progress) {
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

bool SharedLog::append(std::int64_t term, std::int64_t position, const std::string& entry) {
  const std::string key = entry_key(position);
  const auto outcome = etcd_.transact(
      {{{state_key("leader"), term}, {key, 0}}, {{Kind::put, key, "", entry}}, {{Kind::get, key}}});
  // An earlier try may have arrived without its answer.
  return outcome.succeeded || (!outcome.rows.empty() && outcome.rows.front().value == entry);
}

void SharedLog::trim(std::int64_t term, std::int64_t through) {
  // A try that arrives late must not bring `trimmed` back, so it needs its last entry to be there still.
  const auto last = etcd_.transact({.then = {{Kind::get, entry_key(through)}}});
  if (last.rows.empty()) return;
  const auto outcome =
      etcd_.transact({{{state_key("leader"), term}, {entry_key(through), last.rows.front().created}},
                      {{Kind::put, state_key("trimmed"), "", std::to_string(through)},
                       {Kind::remove, entry_key(0), entry_key(through + 1)}}});
  if (outcome.succeeded) etcd_.compact(outcome.revision);
}

}  // namespace helix::actors
