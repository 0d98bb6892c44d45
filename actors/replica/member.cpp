#include "actors/replica/member.hpp"

#include <algorithm>

#include "actors/replica/purge.hpp"
#include "protocol/base/crypto.hpp"
#include "storage/disk_watch.hpp"

namespace helix::actors {
namespace {

/// Long enough to dial a peer that is up, and hear from it.
constexpr Millis kFirstGreetings{600};

/// Good for nothing but to recognise the token.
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

}  // namespace

/// What every node takes from the leader.
struct Member::Identity {
  std::string owner_token;  ///< for replicas alone
  std::string owner_digest;
  std::string public_key;

  HELIX_FIELDS(REQUIRED(owner_token, owner_digest, public_key))
};

Member::Member(ActorSystem& system, Workers& workers, ClusterNetwork& network,
               const config::Settings& settings, const storage::DataFolder& data, storage::Journal& journal,
               std::string name, NodeHooks hooks)
    : settings_(settings),
      config_(settings.config()->cluster.value()),
      data_(data),
      journal_(journal),
      name_(std::move(name)),
      hooks_(std::move(hooks)),
      context_{workers},
      etcd_(config_.role == NodeRole::replica && !config_.etcd.empty() ? network.reach_etcd(config_)
                                                                       : nullptr),
      mesh_(network.make_mesh(system, workers, config_, std::bind_front(&Member::describe, this), problems_)),
      replica_(etcd_ ? std::make_unique<Replica>(context_, address_, standing_, hooks_, name_, data.path(),
                                                 journal, *mesh_, problems_, *etcd_, config_.etcd_prefix,
                                                 network.steady_clock())
                     : nullptr) {
  if (config_.role == NodeRole::replica || fs::exists(data.path() / storage::kClusterKeyFile))
    standing_.change(
        [&](Standing& own) { own.signer = storage::DataFolder::public_key_in(data.path()).value(); });
  mesh_->serve("identity",
               [this](const std::string& from, const std::string&, const Done<std::string>& reply) {
                 const std::string& token = data_.owner_token();
                 reply(to_json(Identity{is_trusted(*mesh_, from) ? token : "", token_digest(token),
                                        standing_.read(&Standing::signer)})
                           .text());
               });
  spawn_actor(system);
  mesh_->serve("status", [this](const std::string&, const std::string&, const Done<std::string>& reply) {
    hooks_.count_busy_slots([told = status(), reply](auto busy) mutable {
      for (NodeStatus& node : told.nodes) node.busy = busy.value()[node.name];
      reply(to_json(told).text());
    });
  });
  mesh_->watch([this](const Peer& peer, bool linked) { address_.send(PeerChanged{peer, linked}); });
}

void Member::start(Done<> started) {
  mesh_->open([this](const Hello& hello) { address_.send(ListedPeerAnswered{hello}); });
  address_.send(JoinCluster{}, std::move(started));
}

bool Member::is_settled() const {
  return standing_.read([this](const Standing& own) {
    if (!replica_) return own.serving_term() > 0 || !own.owner_digest.empty();
    const auto progress = own.roster.find(name_);
    return !own.journal.empty() && progress != own.roster.end() && !progress->second.copying;
  });
}

void Member::resign() {
  standing_.change([](Standing& own) { own.resigned = true; });
  if (const auto term = standing_.read(&Standing::term)) term->lease().end();
  mesh_->announce();
}

NodeState Member::state() const { return state_of(describe()); }

bool Member::is_owner_token(std::string_view token) const {
  // A replica has the token itself.
  return config_.role == NodeRole::executor && token_digest(token) == standing_.read(&Standing::owner_digest);
}

std::optional<std::string> Member::leader() const {
  if (standing_.read(&Standing::serving_term) > 0) return name_;
  // One that has been deposed is about to start again, which would cut off whatever it forwarded. One that
  // has not joined lacks the cluster's owner token.
  const auto is_follower = [](const Standing& own) { return !own.term && !own.journal.empty(); };
  if (config_.role == NodeRole::replica && !standing_.read(is_follower)) return std::nullopt;
  const auto peers = mesh_->peers();
  const auto newest = std::ranges::max_element(peers, {}, &Peer::term);
  return newest != peers.end() && newest->term > 0 ? std::optional(newest->name) : std::nullopt;
}

Error Member::no_leader() const {
  const auto problems = problems_.lines();
  return make_error(ErrorKind::no_quorum, "{} {}, so nothing was done{}{}", name_,
                    state() == NodeState::joining ? "has not joined the cluster yet" : "knows of no leader",
                    problems.empty() ? "" : ": ", fmt::join(problems, "; "));
}

std::vector<std::string> Member::replicas() const {
  if (replica_) return joined_replicas(standing_.read(&Standing::roster));
  return config_.role == NodeRole::replica ? std::vector{name_} : std::vector<std::string>{};
}

ClusterStatus Member::status() const {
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

void Member::ask_status(Done<ClusterStatus> done) const {
  const auto asked = config_.role == NodeRole::executor ? leader() : std::nullopt;
  if (!asked) return done(status());
  mesh_->call(*asked, "status", {}, [this, done = std::move(done)](const Result<std::string>& answer) {
    const auto told = try_result([&] { return from_json<ClusterStatus>(JsonDoc::parse(answer.value())); });
    done(told.ok() ? told : status());
  });
}

void Member::forget(const std::string& node, Done<> done) {
  address_.send(ForgetNode{node}, std::move(done));
}

void Member::purge_replicas(Done<std::vector<std::string>> done) {
  address_.send(PurgeReplicas{}, std::move(done));
}

Hello Member::describe() const {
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

// In the actor

void Member::handle(const JoinCluster& /*asked*/, const Done<>& started) {
  if (replica_) replica_->start();
  if (replica_ || config_.role == NodeRole::executor) return started(Unit{});
  // If a peer is a replica, this one must find out before it has written anything.
  context_.after(config_.peers.empty() ? Millis(0) : kFirstGreetings,
                 [this, started] { has_rival_ ? started(Unit{}) : lead_alone(started); });
}

void Member::lead_alone(const Done<>& started) {
  context_.begin_on_worker(hooks_.lead, [this, started](const Result<>& outcome) {
    standing_.change([&](Standing& own) { own.serving = outcome.ok(); });
    mesh_->announce();
    started(outcome);
  });
}

void Member::handle(const ListedPeerAnswered& listed) {
  if (replica_ || config_.role != NodeRole::replica || listed.peer.role != NodeRole::replica) return;
  has_rival_ = true;
  hooks_.quit(
      make_error(ErrorKind::invalid_params,
                 "[cluster] has no `etcd`, which several replicas need, and its peer {} is a replica too",
                 listed.peer.name));
}

void Member::handle(const PeerChanged& change) {
  const Peer& peer = change.peer;
  standing_.change([&](Standing& own) {
    change.linked ? void(own.lost.erase(peer.name)) : void(own.lost[peer.name] = peer);
  });
  if (replica_) replica_->recount();
  // A replica that has no journal yet knows no leader, and gets the token with its copy.
  if (!change.linked || peer.name != leader()) return;
  mesh_->call(peer.name, "identity", {}, [this](Result<std::string> answer) {
    if (!answer.ok()) return;
    identity_lane_.post([this, json = std::move(answer.value())] {
      const auto adopted = try_result([&] { adopt(from_json<Identity>(JsonDoc::parse(json))); });
      if (!adopted.ok()) hooks_.quit(adopted.error());
    });
  });
}

void Member::adopt(const Identity& identity) {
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

void Member::handle(const FetchLargeBatch& batch, const Done<bool>& done) {
  replica_->large_batches().fetch(batch.name, {batch.source}, [done](const Result<>& fetched) {
    done(fetched.ok() ? Result<bool>(true) : fetched.error());
  });
}

void Member::handle(const ForgetNode& node, const Done<>& done) {
  const bool was_lost = standing_.change([&](Standing& own) { return own.lost.erase(node.name) > 0; });
  if (standing_.read(&Standing::roster).contains(node.name)) return replica_->forget(node.name, done);
  done(was_lost ? Result<>() : make_error(ErrorKind::not_found, "there is no absent node \"{}\"", node.name));
}

void Member::handle(const PurgeReplicas& /*asked*/, const Done<std::vector<std::string>>& done) {
  replica_ ? replica_->purge_replicas(done) : purge_everywhere(nullptr, journal_, context_.workers, done);
}

}  // namespace helix::actors
