#pragma once

#include "actors/mesh/certificate.hpp"
#include "actors/mesh/mesh_actor.hpp"
#include "clients/etcd/etcd.hpp"
#include "storage/replication/leader_term.hpp"

namespace helix::actors {

/// How a member reaches what lies outside its process: by sockets, unless a simulation overrides it.
class ClusterNetwork {
 public:
  virtual ~ClusterNetwork() = default;

  /// The name by which the others know this node. Throws if its certificate is of no use.
  virtual std::string own_name(const config::ClusterConfig& config) { return certified_name(config); }
  virtual std::unique_ptr<Links> make_mesh(ActorSystem& system, Workers& workers,
                                           const config::ClusterConfig& config,
                                           std::function<Hello()> describe, Problems& problems) {
    return spawn_mesh(system, workers, config, std::move(describe), problems);
  }
  virtual std::shared_ptr<Etcd> reach_etcd(const config::ClusterConfig& config) {
    return std::make_shared<clients::EtcdClient>(config.etcd, etcd_access(config.etcd_certs));
  }
  virtual const storage::SteadyClock& steady_clock() { return clock_; }

 private:
  storage::SteadyClock clock_;
};

}  // namespace helix::actors
