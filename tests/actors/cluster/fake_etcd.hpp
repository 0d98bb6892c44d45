#pragma once

#include "protocol/base/clock.hpp"
#include "protocol/base/error.hpp"
#include "protocol/etcd.hpp"

namespace helix::actors {

/// What an etcd holds. It keeps no history, and its leases run out on the given clock.
struct EtcdContents {
  struct Value {
    std::string bytes;
    std::int64_t created = 0;
    std::int64_t lease = 0;
  };
  struct Granted {
    std::chrono::seconds life;
    Time ends;
  };

  void end_lease(std::int64_t lease) {
    leases.erase(lease);
    if (std::erase_if(rows, [lease](const auto& row) { return row.second.lease == lease; }) > 0) ++revision;
  }

  void expire_leases() {
    for (const auto& [id, lease] : std::map(leases)) {
      if (lease.ends <= clock.now()) end_lease(id);
    }
  }

  const WallClock& clock;
  std::map<std::string, Value> rows;
  std::map<std::int64_t, Granted> leases;
  std::int64_t revision = 1;
  std::int64_t compacted = 0;
  std::int64_t last_lease = 0;
};

/// One node's connection with that etcd.
class FakeEtcd final : public Etcd {
 public:
  FakeEtcd(EtcdContents& contents, std::function<bool()> is_cut)
      : contents_(contents), is_cut_(std::move(is_cut)) {}

  Outcome transact(const Transaction& transaction) override {
    auto& rows = reach().rows;
    Outcome outcome;
    outcome.succeeded = std::ranges::all_of(transaction.if_created, [&](const auto& expected) {
      return (rows.contains(expected.first) ? rows[expected.first].created : 0) == expected.second;
    });
    const std::int64_t next = contents_.revision + 1;
    for (const Operation& operation : outcome.succeeded ? transaction.then : transaction.otherwise)
      perform(operation, next, outcome.rows);
    outcome.revision = contents_.revision;
    return outcome;
  }

  void compact(std::int64_t revision) override {
    if (revision <= reach().compacted) fail(ErrorKind::not_found, "etcd: the revision has been compacted");
    contents_.compacted = revision;
  }

  std::optional<std::int64_t> log_index(const std::string& /*readable_key*/) override {
    return reach().revision;
  }

  std::int64_t grant_lease(std::chrono::seconds life) override {
    const std::int64_t id = ++reach().last_lease;
    contents_.leases[id] = {life, contents_.clock.now() + life};
    return id;
  }

  std::chrono::seconds renew_lease(std::int64_t id) override {
    if (!reach().leases.contains(id)) return {};
    auto& lease = contents_.leases[id];
    lease.ends = contents_.clock.now() + lease.life;
    return lease.life;
  }

  void revoke_lease(std::int64_t id) override { reach().end_lease(id); }
  void seek_leader() override {}
  std::map<std::string, std::string> probe() override {
    return {{"http://etcd.test", is_cut_() ? "it does not answer" : ""}};
  }

 private:
  EtcdContents& reach() {
    if (is_cut_()) fail(ErrorKind::internal, "etcd: it does not answer");
    contents_.expire_leases();
    return contents_;
  }

  void perform(const Operation& operation, std::int64_t next_revision, std::vector<Row>& found) {
    using enum Operation::Kind;
    auto& rows = contents_.rows;
    if (operation.revision != 0 && operation.revision < contents_.compacted)
      fail(ErrorKind::not_found, "etcd: the revision has been compacted");
    const auto first = rows.lower_bound(operation.key);
    const auto end =
        operation.end.empty() ? rows.upper_bound(operation.key) : rows.lower_bound(operation.end);
    if (operation.kind == put) {
      if (operation.lease != 0 && !contents_.leases.contains(operation.lease))
        fail(ErrorKind::internal, "etcd: no such lease");
      const std::int64_t created = first != end ? first->second.created : next_revision;
      rows[operation.key] = {operation.value, created, operation.lease};
      contents_.revision = next_revision;
    } else if (operation.kind == remove) {
      if (first != end) contents_.revision = next_revision;
      rows.erase(first, end);
    } else {
      for (const auto& [key, value] : std::ranges::subrange(first, end))
        found.push_back({key, operation.kind == get ? value.bytes : "", value.created});
    }
  }

  EtcdContents& contents_;
  const std::function<bool()> is_cut_;
};

}  // namespace helix::actors
