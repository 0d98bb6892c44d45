#include "actors/replica/member.hpp"

#include "actors/replica/membership.hpp"
#include "protocol/base/crypto.hpp"
#include "storage/disk_watch.hpp"

namespace helix::actors {
namespace {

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
  ClusterMember(ActorSystem& system, Workers& workers, ClusterNetwork& network,
                const config::Settings& settings, const storage::DataFolder& data, storage::Journal& journal,
                std::string name, NodeHooks hooks)
      : settings_(settings),
        config_(settings.config()->cluster.value()),
        name_(std::move(name)),
        hooks_(std::move(hooks)),
        context_{workers},
        etcd_(config_.role == NodeRole::replica && !config_.etcd.empty() ? network.reach_etcd(config_)
                                                                         : nullptr),
        mesh_(network.make_mesh(system, workers, config_, std::bind_front(&ClusterMember::describe, this),
                                problems_)),
        replica_(etcd_ ? std::make_unique<Replica>(context_, address_, standing_, hooks_, name_, data.path(),
                                                   journal, *mesh_, problems_, *etcd_, config_.etcd_prefix,
                                                   network.steady_clock())
                       : nullptr),
        core_(context_, standing_, hooks_, config_, data, journal, *mesh_, replica_.get(),
              [this] { return leader(); }) {
    spawn_member_actor(system, address_, context_, core_);
    mesh_->serve("status", [this](const std::string&, const std::string&, const Done<std::string>& reply) {
      hooks_.count_busy_slots([told = status(), reply](auto busy) mutable {
        for (NodeStatus& node : told.nodes) node.busy = busy.value()[node.name];
        reply(to_json(told).text());
      });
    });
    mesh_->watch([this](const Peer& peer, bool linked) { address_.send(PeerChanged{peer, linked}); });
  }

  void start(Done<> started) override {
    mesh_->open([this](const Hello& hello) { address_.send(ListedPeerAnswered{hello}); });
    address_.send(JoinCluster{}, std::move(started));
  }

  bool is_settled() const override {
    return standing_.read([this](const Standing& own) {
      if (!replica_) return own.serving_term() > 0 || !own.owner_digest.empty();
      const auto progress = own.roster.find(name_);
      return !own.journal.empty() && progress != own.roster.end() && !progress->second.copying;
    });
  }

  void resign() override {
    standing_.change([](Standing& own) { own.resigned = true; });
    if (const auto term = standing_.read(&Standing::term)) term->lease().end();
    mesh_->announce();
  }

  Mesh& mesh() override { return *mesh_; }
  NodeState state() const override { return state_of(describe()); }
  std::string public_key() const override { return standing_.read(&Standing::signer); }

  bool is_owner_token(std::string_view token) const override {
    // A replica has the token itself.
    return config_.role == NodeRole::executor &&
           token_digest(token) == standing_.read(&Standing::owner_digest);
  }

  std::optional<std::string> leader() const override {
    if (standing_.read(&Standing::serving_term) > 0) return name_;
    // One that has been deposed is about to start again, which would cut off whatever it forwarded. One that
    // has not joined lacks the cluster's owner token.
    const auto is_follower = [](const Standing& own) { return !own.term && !own.journal.empty(); };
    if (config_.role == NodeRole::replica && !standing_.read(is_follower)) return std::nullopt;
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
    if (replica_) return joined_replicas(standing_.read(&Standing::roster));
    return config_.role == NodeRole::replica ? std::vector{name_} : std::vector<std::string>{};
  }

  ClusterStatus status() const override {
    ClusterStatus status{name_, leader(), {}, problems_.lines()};
    const Peer own = describe();
    std::map<std::string, NodeStatus> nodes;
    const auto add = [&](const Peer& peer, NodeState state) {
      nodes[peer.name] = {peer.name, peer.role, state, peer.address, peer.version, peer.slots};
    };
    const storage::Roster roster = standing_.read(&Standing::roster);
    for (const auto& [name, peer] : standing_.read(&Standing::lost)) {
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

  void ask_status(Done<ClusterStatus> done) const override {
    const auto asked = config_.role == NodeRole::executor ? leader() : std::nullopt;
    if (!asked) return done(status());
    mesh_->call(*asked, "status", {}, [this, done = std::move(done)](const Result<std::string>& answer) {
      const auto told = try_result([&] { return from_json<ClusterStatus>(JsonDoc::parse(answer.value())); });
      done(told.ok() ? told : status());
    });
  }

  void forget(const std::string& node, Done<> done) override {
    address_.send(ForgetNode{node}, std::move(done));
  }
  void purge_replicas(Done<std::vector<std::string>> done) override {
    address_.send(PurgeReplicas{}, std::move(done));
  }

 private:
  Hello describe() const {
    static const auto cores = static_cast<int>(std::thread::hardware_concurrency());
    Hello hello{{name_, config_.role, config_.listen, HELIX_VERSION, config_.slots.value_or(cores)}};
    standing_.read([&](const Standing& own) {
      hello.term = own.serving_term();
      hello.signer = own.signer;
      hello.position = own.term ? own.term->position() : own.position;
      if (config_.role == NodeRole::replica) hello.journal = replica_ ? own.journal : own.signer;
    });
    if (config_.role == NodeRole::executor) return hello;
    hello.has_journal = !hello.journal.empty();
    if (!hello.has_journal) hello.signer.clear();
    hello.problem = problems_.line(kReplicaSubject);
    // Whoever waits for this node then goes on without it.
    if (const auto stall = storage::disk_stall())
      hello.refusal = fmt::format("{} has left the cluster for now: {}", name_, stall->what());
    const std::lock_guard lock(digest_mutex_);
    if (const auto config = settings_.config(); config != digested_.first)
      digested_ = {config, shared_settings_digest(*config)};
    hello.settings = digested_.second;
    return hello;
  }

  const config::Settings& settings_;
  const config::ClusterConfig config_;
  const std::string name_;
  const NodeHooks hooks_;
  Problems problems_;
  PublishedStanding standing_;
  mutable std::mutex digest_mutex_;  ///< for the cache that follows
  mutable std::pair<std::shared_ptr<const config::Config>, std::string> digested_;

  MemberAddress address_;
  ActorContext context_;
  const std::shared_ptr<Etcd> etcd_;  ///< null unless it is one of several replicas
  const std::unique_ptr<Links> mesh_;
  // Only the actor calls these two.
  const std::unique_ptr<Replica> replica_;  ///< with etcd
  Membership core_;
};

}  // namespace

std::unique_ptr<Member> make_member(ActorSystem& system, Workers& workers, ClusterNetwork& network,
                                    const config::Settings& settings, const storage::DataFolder& data,
                                    storage::Journal& journal, std::string name, NodeHooks hooks) {
  return std::make_unique<ClusterMember>(system, workers, network, settings, data, journal, std::move(name),
                                         std::move(hooks));
}

}  // namespace helix::actors
