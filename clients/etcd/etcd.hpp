#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <optional>

#include "clients/etcd/grpc.hpp"

namespace helix::clients {

/// etcd, through its gRPC interface. Any thread may call it, and each call blocks. A call is made to one
/// member. If that fails it throws, a write may still take effect, and the next call goes
/// to the next member. What the user may not do is `authz_denied`, and a compacted revision `not_found`.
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

  Etcd(const std::vector<std::string>& urls, const TlsFiles& tls);

  Outcome transact(const Transaction& transaction);
  /// Frees the history before a revision.
  void compact(std::int64_t revision);

  /// How many writes etcd's own log has had, including all that were answered before the call. A restore from
  /// a snapshot starts it anew. None if the user may not ask.
  std::optional<std::int64_t> log_index(const std::string& readable_key);

  std::int64_t grant_lease(std::chrono::seconds life);
  /// How long the lease now lasts; 0 if it has ended.
  std::chrono::seconds renew_lease(std::int64_t lease);
  void revoke_lease(std::int64_t lease);

  /// Moves on to the next member unless the present one is etcd's leader, through which writes are quickest.
  /// After each of etcd's elections it goes round the members once at most.
  void seek_leader();

  /// What is wrong with each member, by URL; empty for one that answers.
  std::map<std::string, std::string> probe();

 private:
  std::string call(std::string_view method, const std::string& request, Millis timeout) {
    return call_at(member_, method, request, timeout);
  }
  std::string call_at(std::size_t member, std::string_view method, const std::string& request,
                      Millis timeout);
  /// None if the user may not ask, as is so for all but root in some versions.
  std::optional<std::string> status_of(std::size_t member);

  std::deque<GrpcChannel> members_;
  std::atomic<std::size_t> member_ = 0;
  std::atomic<std::int64_t> term_ = 0;
  std::int64_t sought_term_ = 0;  ///< these two are `seek_leader`'s, which one thread calls
  std::size_t members_to_try_ = 0;
};

}  // namespace helix::clients
