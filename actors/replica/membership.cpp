#include "actors/replica/membership.hpp"

#include "actors/mesh/certificate.hpp"
#include "actors/replica/purge.hpp"
#include "protocol/base/crypto.hpp"

namespace helix::actors {

/// Long enough to dial a peer that is up, and hear from it.
constexpr Millis kFirstGreetings{600};

/// What every node takes from the leader.
struct Membership::Identity {
  std::string owner_token;  ///< for replicas alone
  std::string owner_digest;
  std::string public_key;

  HELIX_FIELDS(REQUIRED(owner_token, owner_digest, public_key))
};

std::string token_digest(std::string_view token) { return to_hex(hmac_sha256(token, "known to executors")); }

Membership::Membership(const ActorContext& actor, PublishedStanding& standing, const NodeHooks& hooks,
                       const config::ClusterConfig& config, const storage::DataFolder& data,
                       storage::Journal& journal, Links& mesh, Replica* replica,
                       std::function<std::optional<std::string>()> leader)
    : actor_(actor),
      standing_(standing),
      hooks_(hooks),
      config_(config),
      data_(data),
      journal_(journal),
      mesh_(mesh),
      replica_(replica),
      leader_(std::move(leader)) {
  if (config.role == NodeRole::replica || fs::exists(data.path() / storage::kClusterKeyFile))
    standing.change(
        [&](Standing& own) { own.signer = storage::DataFolder::public_key_in(data.path()).value(); });
  mesh.serve("identity", [this](const std::string& from, const std::string&, const Done<std::string>& reply) {
    const std::string& token = data_.owner_token();
    reply(to_json(Identity{is_trusted(mesh_, from) ? token : "", token_digest(token),
                           standing_.read(&Standing::signer)})
              .text());
  });
}

void Membership::handle(const JoinCluster& /*asked*/, const Done<>& started) {
  if (replica_ != nullptr) replica_->start();
  if (replica_ != nullptr || config_.role == NodeRole::executor) return started(Unit{});
  // If a peer is a replica, this one must find out before it has written anything.
  actor_.after(config_.peers.empty() ? Millis(0) : kFirstGreetings,
               [this, started] { has_rival_ ? started(Unit{}) : lead_alone(started); });
}

void Membership::lead_alone(const Done<>& started) {
  actor_.begin_on_worker(hooks_.lead, [this, started](const Result<>& outcome) {
    standing_.change([&](Standing& own) { own.serving = outcome.ok(); });
    mesh_.announce();
    started(outcome);
  });
}

void Membership::handle(const ListedPeerAnswered& listed) {
  if (replica_ != nullptr || config_.role != NodeRole::replica || listed.peer.role != NodeRole::replica)
    return;
  has_rival_ = true;
  hooks_.quit(
      make_error(ErrorKind::invalid_params,
                 "[cluster] has no `etcd`, which several replicas need, and its peer {} is a replica too",
                 listed.peer.name));
}

void Membership::handle(const PeerChanged& change) {
  const Peer& peer = change.peer;
  standing_.change([&](Standing& own) {
    change.linked ? void(own.lost.erase(peer.name)) : void(own.lost[peer.name] = peer);
  });
  if (replica_ != nullptr) replica_->recount();
  // A replica that has no journal yet knows no leader, and gets the token with its copy.
  if (!change.linked || peer.name != leader_()) return;
  mesh_.call(peer.name, "identity", {}, [this](Result<std::string> answer) {
    if (!answer.ok()) return;
    identity_lane_.post([this, json = std::move(answer.value())] {
      const auto adopted = try_result([&] { adopt(from_json<Identity>(JsonDoc::parse(json))); });
      if (!adopted.ok()) hooks_.quit(adopted.error());
    });
  });
}

void Membership::adopt(const Identity& identity) {
  if (standing_.read(&Standing::signer).empty()) {
    write_file_durably(data_.path() / storage::kClusterKeyFile, identity.public_key + '\n');
    standing_.change([&](Standing& own) { own.signer = identity.public_key; });
  }
  if (identity.public_key != standing_.read(&Standing::signer)) return;
  const fs::path token_file = data_.path() / "owner.token";
  const bool has_token = identity.owner_digest == token_digest(data_.owner_token());
  if (config_.role == NodeRole::replica && !has_token) {
    write_file_durably(token_file, identity.owner_token + '\n');
    return hooks_.restart("it has taken the cluster's owner token");
  }
  if (config_.role == NodeRole::executor && has_token) {
    write_file_durably(token_file, storage::new_token() + '\n');
    return hooks_.restart("it has given up the cluster's owner token, which an executor does not keep");
  }
  standing_.change([&](Standing& own) { own.owner_digest = identity.owner_digest; });
}

void Membership::handle(const FetchLargeBatch& batch, const Done<bool>& done) {
  replica_->large_batches().fetch(batch.name, {batch.source}, [done](const Result<>& fetched) {
    done(fetched.ok() ? Result<bool>(true) : fetched.error());
  });
}

void Membership::handle(const ForgetNode& node, const Done<>& done) {
  const bool was_lost = standing_.change([&](Standing& own) { return own.lost.erase(node.name) > 0; });
  if (standing_.read(&Standing::roster).contains(node.name)) return replica_->forget(node.name, done);
  done(was_lost ? Result<>() : make_error(ErrorKind::not_found, "there is no absent node \"{}\"", node.name));
}

void Membership::handle(const PurgeReplicas& /*asked*/, const Done<std::vector<std::string>>& done) {
  replica_ != nullptr ? replica_->purge_replicas(done)
                      : purge_everywhere(nullptr, journal_, actor_.workers, done);
}

}  // namespace helix::actors
