#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace helix {

/// What replicas need of etcd. Any thread may call, and each call blocks. If one fails it throws, and a write
/// may still take effect. What the user may not do is `authz_denied`, and a compacted revision `not_found`.
class Etcd {
 public:
  struct Row {
    std::string key;
    std::string value;
    std::int64_t created = 0;  ///< the revision
  };

  struct Operation {
    enum class Kind { get, find, put, remove };  ///< `find` is `get` without the values
    Kind kind = Kind::get;
    std::string key;
    std::string end;  ///< of a range, which is without it; empty for the one key
    std::string value;
    std::int64_t lease = 0;
    std::int64_t revision = 0;  ///< to read at; 0 for the latest
  };

  struct Transaction {
    /// Each key, and the revision at which it must have been created; 0 if it must be absent.
    std::vector<std::pair<std::string, std::int64_t>> if_created;
    std::vector<Operation> then;
    std::vector<Operation> otherwise;
  };

  struct Outcome {
    bool succeeded = false;
    std::int64_t revision = 0;
    std::vector<Row> rows;  ///< of all the gets, in order
  };

  virtual ~Etcd() = default;

  virtual Outcome transact(const Transaction& transaction) = 0;
  /// Frees the history before a revision.
  virtual void compact(std::int64_t revision) = 0;
  /// How many writes etcd's own log has had, including all that were answered before the call. A restore from
  /// a snapshot starts it anew. None if the user may not ask.
  virtual std::optional<std::int64_t> log_index(const std::string& readable_key) = 0;

  virtual std::int64_t grant_lease(std::chrono::seconds life) = 0;
  /// How long the lease now lasts; 0 if it has ended.
  virtual std::chrono::seconds renew_lease(std::int64_t lease) = 0;
  virtual void revoke_lease(std::int64_t lease) = 0;

  /// Moves on to the next member unless the present one is etcd's leader, through which writes are quickest.
  virtual void seek_leader() = 0;
  /// What is wrong with each member, by URL; empty for one that answers.
  virtual std::map<std::string, std::string> probe() = 0;
};

}  // namespace helix
