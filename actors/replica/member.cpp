#include "actors/replica/member.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "actors/mesh/shells.hpp"
#include "actors/mesh/trust.hpp"
#include "config/settings.hpp"
#include "protocol/base/crypto.hpp"
#include "protocol/messages/executors.hpp"
#include "storage/data_folder.hpp"
#include "storage/disk_watch.hpp"
#include "storage/journal.hpp"

namespace helix::actors {
namespace {

/// Long enough to dial a peer that is up, and hear from it.
constexpr Millis kFirstGreetings{600};

/// What every node takes from the leader.
struct ClusterIdentity {
  std::string owner_token;  ///< for replicas alone
  std::string owner_digest;
  std::string public_key;

  HELIX_FIELDS(REQUIRED(owner_token, owner_digest, public_key))
};

/// It is good for nothing but to recognise the token.
std::string token_digest(std::string_view token) { return to_hex(hmac_sha256(token, "known to executors")); }

/// Of what would make a run go differently after a failover.
std::string shared_settings_digest(const config::Config& config) {
  std::vector<std::string> names;
  names.reserve(config.providers.size() + config.mcp.size());
  for (const auto& [name, provider] : config.providers) names.push_back(name);
  for (const auto& [name, server] : config.mcp) names.push_back(name);
  return to_hex(sha256(json_object("agents", config.agents, "policy", config.policy, "limits", config.limits,
                                   "reviewers", config.reviewers, "names", names)
                           .text()));
}

NodeState state_of(const Peer& peer) {
  if (peer.role == NodeRole::executor) return NodeState::executor;
  if (peer.term > 0) return NodeState::leader;
  return peer.has_journal ? NodeState::follower : NodeState::joining;
}

class ClusterMember final : public Member {
 public:
  ClusterMember(caf::actor_system& system, Services& services, std::string name, NodeHooks hooks)
      : services_(services),
        config_(services.settings->config()->cluster.value()),
        name_(std::move(name)),
        hooks_(std::move(hooks)),
        signer_(config_.role == NodeRole::replica || fs::exists(key_file())
                    ? storage::DataFolder::public_key_in(services.data->path()).value()
                    : ""),
        mesh_(spawn_mesh(
            system, config_, [this] { return describe(); }, problems_)) {
    if (config_.role == NodeRole::replica && !config_.etcd.empty())
      replica_.emplace(services_, config_, name_, *mesh_, problems_, hooks_);
    mesh_->serve("identity", [this](const std::string& from, const std::string&,
                                    const Done<std::string>& reply) {
      const std::string& token = services_.data->owner_token();
      reply(to_json(ClusterIdentity{is_trusted(*mesh_, from) ? token : "", token_digest(token), public_key()})
                .text());
    });
    mesh_->serve("status", [this](const std::string&, const std::string&, const Done<std::string>& reply) {
      services_.executors->send(CountBusySlots{}, [status = own_status(), reply](auto busy) mutable {
        for (NodeStatus& node : status.nodes) node.busy = busy.value()[node.name];
        reply(to_json(status).text());
      });
    });
    mesh_->watch([this](const Peer& peer, bool linked) { hear(peer, linked); });
  }

  void start() override {
    mesh_->open([this](const Hello& hello) { refuse_rival(hello); });
    if (replica_) return replica_->start();
    if (config_.role == NodeRole::executor) return;
    // If a peer is a replica, this one must find out before it has written anything.
    if (!config_.peers.empty()) std::this_thread::sleep_for(kFirstGreetings);
    if (has_rival_) return;
    hooks_.lead();
    leads_alone_ = true;
    mesh_->announce();
  }

  bool is_settled() const override {
    if (!replica_) return leads_alone_ || identified_;
    const Roster roster = replica_->roster();
    const auto own = roster.find(name_);
    return !replica_->journal().empty() && own != roster.end() && !own->second.copying;
  }

  void resign() override {
    leads_alone_ = false;
    if (replica_) replica_->resign();
    mesh_->announce();
  }

  Mesh& mesh() override { return *mesh_; }
  NodeState state() const override { return state_of(describe()); }

  std::string public_key() const override {
    const std::lock_guard lock(mutex_);
    return signer_;
  }

  bool is_owner_token(std::string_view token) const override {
    if (config_.role != NodeRole::executor) return false;  // a replica has the token itself
    const std::lock_guard lock(mutex_);
    return token_digest(token) == owner_digest_;
  }

  std::optional<std::string> leader() const override {
    if (term() > 0) return name_;
    // One that has been deposed is about to start again, which would cut off whatever it forwarded.
    if (replica_ && replica_->has_led()) return std::nullopt;
    // Until it has joined, its owner token is not the cluster's.
    if (config_.role == NodeRole::replica && (!replica_ || replica_->journal().empty())) return std::nullopt;
    const auto peers = mesh_->peers();
    const auto newest = std::ranges::max_element(peers, {}, &Peer::term);
    return newest != peers.end() && newest->term > 0 ? std::optional(newest->name) : std::nullopt;
  }

  Error no_leader() const override {
    const auto problems = problems_.lines();
    return make_error(ErrorKind::no_quorum, "{} {}, so nothing was done{}{}", name_,
                      state() == NodeState::joining ? "has not joined the cluster yet" : "knows of no leader",
                      problems.empty() ? "" : ": ", fmt::join(problems, "; "));
  }

  std::vector<std::string> replicas() const override {
    if (replica_) return joined_replicas(replica_->roster());
    return config_.role == NodeRole::replica ? std::vector{name_} : std::vector<std::string>{};
  }

  ClusterStatus status() const override {
    const auto asked = config_.role == NodeRole::executor ? leader() : std::nullopt;
    if (!asked) return own_status();
    auto told = try_result(
        [&] { return from_json<ClusterStatus>(JsonDoc::parse(mesh_->ask(*asked, "status", {}))); });
    return told.ok() ? std::move(told.value()) : own_status();
  }

  void forget(const std::string& node) override {
    std::unique_lock lock(mutex_);
    const bool was_lost = lost_.erase(node) > 0;
    lock.unlock();
    if (replica_ && replica_->roster().contains(node)) return replica_->forget(node);
    if (!was_lost) fail(ErrorKind::not_found, "there is no absent node \"{}\"", node);
  }

  std::vector<std::string> purge_replicas() override {
    if (replica_) return replica_->purge_replicas();
    services_.journal->purge();
    return {};
  }

 private:
  ClusterStatus own_status() const {
    ClusterStatus status{name_, leader(), {}, problems_.lines()};
    const Peer own = describe();
    std::map<std::string, NodeStatus> nodes;
    const auto add = [&](const Peer& peer, NodeState state) {
      nodes[peer.name] = {peer.name, peer.role, state, peer.address, peer.version, peer.slots};
    };
    const Roster roster = replica_ ? replica_->roster() : Roster{};
    for (const auto& [name, peer] : lost()) {
      if (peer.role == NodeRole::executor || !replica_ || roster.contains(name)) add(peer, NodeState::absent);
    }
    add(own, state_of(own));
    for (const Peer& peer : mesh_->peers()) {
      // One that has frozen says that it leads until its link is dropped.
      add(peer, peer.term > 0 && peer.name != status.leader ? NodeState::absent : state_of(peer));
      if (own.role == NodeRole::replica && peer.role == NodeRole::replica && peer.settings != own.settings) {
        status.problems.push_back(fmt::format(
            "{} and {} differ in their agents, policy, limits, reviewers, providers or MCP servers; "
            "the leader's are in force",
            name_, peer.name));
      }
    }
    for (const auto& [name, progress] : roster) {
      NodeStatus& node = nodes.try_emplace(name, NodeStatus{.name = name}).first->second;
      if (!progress.copying) node.behind = furthest(roster).position - progress.position;
      if (progress.copying && node.state == NodeState::follower) node.state = NodeState::joining;
    }
    for (auto& [name, node] : nodes) status.nodes.push_back(std::move(node));
    return status;
  }

  std::int64_t term() const { return replica_ ? replica_->serving_term() : leads_alone_.load(); }

  std::map<std::string, Peer> lost() const {
    const std::lock_guard lock(mutex_);
    return lost_;
  }

  Hello describe() const {
    Hello hello{{name_, config_.role, config_.listen, HELIX_VERSION,
                 config_.slots.value_or(static_cast<int>(std::thread::hardware_concurrency())), term()}};
    hello.signer = public_key();
    if (config_.role == NodeRole::executor) return hello;
    hello.journal = replica_ ? replica_->journal() : public_key();
    hello.has_journal = !hello.journal.empty();
    if (!hello.has_journal) hello.signer.clear();
    hello.problem = problems_.line(kReplicaSubject);
    if (replica_) hello.position = replica_->position();
    // Whoever waits for this node then goes on without it.
    if (const auto stall = storage::disk_stall())
      hello.refusal = fmt::format("{} has left the cluster for now: {}", name_, stall->what());
    const std::lock_guard lock(mutex_);
    if (const auto config = services_.settings->config(); config != digested_.first)
      digested_ = {config, shared_settings_digest(*config)};
    hello.settings = digested_.second;
    return hello;
  }

  fs::path key_file() const { return services_.data->path() / storage::kClusterKeyFile; }

  void refuse_rival(const Hello& listed) {
    if (replica_ || config_.role != NodeRole::replica || listed.role != NodeRole::replica) return;
    has_rival_ = true;
    hooks_.quit(
        make_error(ErrorKind::invalid_params,
                   "[cluster] has no `etcd`, which several replicas need, and its peer {} is a replica too",
                   listed.name));
  }

  void hear(const Peer& peer, bool linked) {
    {
      const std::lock_guard lock(mutex_);
      linked ? void(lost_.erase(peer.name)) : void(lost_[peer.name] = peer);
    }
    // A replica that has no journal yet knows no leader, and gets the token with its copy.
    if (!linked || peer.name != leader()) return;
    mesh_->call(peer.name, "identity", {}, [this](Result<std::string> answer) {
      if (!answer.ok()) return;
      errands_.post([this, json = std::move(answer.value())] {
        const auto adopted = try_result([&] { adopt(from_json<ClusterIdentity>(JsonDoc::parse(json))); });
        if (!adopted.ok()) hooks_.quit(adopted.error());
      });
    });
  }

  void adopt(const ClusterIdentity& identity) {
    if (public_key().empty()) {
      write_file_durably(key_file(), identity.public_key + '\n');
      const std::lock_guard lock(mutex_);
      signer_ = identity.public_key;
    }
    if (identity.public_key != public_key()) return;
    const fs::path token_file = services_.data->path() / "owner.token";
    const bool has_token = identity.owner_digest == token_digest(services_.data->owner_token());
    if (config_.role == NodeRole::replica && !has_token) {
      write_file_durably(token_file, identity.owner_token + '\n');
      return hooks_.restart("it has taken the cluster's owner token");
    }
    if (config_.role == NodeRole::executor && has_token) {
      write_file_durably(token_file, storage::new_token() + '\n');
      return hooks_.restart("it has given up the cluster's owner token, which an executor does not keep");
    }
    const std::lock_guard lock(mutex_);
    owner_digest_ = identity.owner_digest;
    identified_ = true;
  }

  Services& services_;
  const config::ClusterConfig config_;
  const std::string name_;
  const NodeHooks hooks_;
  Problems problems_;
  std::atomic<bool> leads_alone_ = false;
  std::atomic<bool> has_rival_ = false;
  std::atomic<bool> identified_ = false;
  WorkerPool errands_{1};

  mutable std::mutex mutex_;
  std::string signer_;  ///< empty until an executor first meets a leader
  std::string owner_digest_;
  std::map<std::string, Peer> lost_;
  mutable std::pair<std::shared_ptr<const config::Config>, std::string> digested_;

  const std::unique_ptr<Links> mesh_;
  std::optional<Replica> replica_;  ///< with etcd
};

}  // namespace

std::unique_ptr<Member> make_member(caf::actor_system& system, Services& services, std::string name,
                                    NodeHooks hooks) {
  return std::make_unique<ClusterMember>(system, services, std::move(name), std::move(hooks));
}

}  // namespace helix::actors
