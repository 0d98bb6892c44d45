#pragma once

#include <atomic>
#include <deque>

#include "clients/etcd/grpc.hpp"
#include "protocol/etcd.hpp"

namespace helix::clients {

/// etcd, through its gRPC interface. A call is made to one member, and if that fails, the next goes to the
/// next.
class EtcdClient final : public Etcd {
 public:
  EtcdClient(const std::vector<std::string>& urls, const TlsFiles& tls);

  Outcome transact(const Transaction& transaction) override;
  void compact(std::int64_t revision) override;
  std::optional<std::int64_t> log_index(const std::string& readable_key) override;
  std::int64_t grant_lease(std::chrono::seconds life) override;
  std::chrono::seconds renew_lease(std::int64_t lease) override;
  void revoke_lease(std::int64_t lease) override;
  /// After each of etcd's elections it goes round the members once at most.
  void seek_leader() override;
  std::map<std::string, std::string> probe() override;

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
