#include <caf/actor_system.hpp>
#include <caf/openssl/publish.hpp>
#include <caf/send.hpp>
#include <caf/typed_event_based_actor.hpp>
#include <random>
#include <thread>

#include "actors/cluster/dial_actor.hpp"
#include "actors/cluster/shells.hpp"
#include "actors/telemetry/log.hpp"

namespace helix::actors {
namespace {

constexpr Millis kGreetingInterval{250};
constexpr Millis kDialPause{100};

class CafMesh final : public Links {
 public:
  CafMesh(caf::actor_system& system, config::ClusterConfig config, std::function<Hello()> describe,
          Problems& problems)
      : system_(system),
        config_(std::move(config)),
        describe_(std::move(describe)),
        problems_(problems),
        actor_(system.spawn([this](MeshActor::pointer self) { return behave(self); })) {}

  void open(std::function<void(const Hello&)> listed) override {
    listed_ = std::move(listed);
    const Address address = read_address(config_.listen);
    if (!caf::openssl::publish(actor_, address.port, address.host.c_str(), true)) {
      fail(Code::invalid_params, "[cluster] cannot listen on {}: it is in use, or not this machine's",
           config_.listen);
    }
    caf::anon_send(actor_, caf::tick_atom::value);
    for (const std::string& peer : config_.peers) std::thread([this, peer] { keep_dialling(peer); }).detach();
  }

  void announce() override {
    step([this] { greet_all(); });
  }

  Peer self() const override { return describe_(); }

  std::vector<Peer> peers() const override {
    const std::lock_guard lock(mutex_);
    std::vector<Peer> peers;
    peers.reserve(links_.size());
    for (const auto& [name, link] : links_) peers.push_back(link.peer);
    return peers;
  }

  void serve(std::string topic, Service service) override {
    services_[std::move(topic)] = std::move(service);
  }
  void watch(Watcher watcher) override { watchers_.push_back(std::move(watcher)); }

  void call(const std::string& node, std::string_view topic, std::string request,
            Done<std::string> reply) override {
    step([this, node, topic = std::string(topic), request = std::move(request),
          reply = std::move(reply)]() mutable {
      const auto link = links_.find(node);
      if (link == links_.end()) return call_unlinked(node, topic, std::move(request), std::move(reply));
      link->second.waiting[++calls_] = std::move(reply);
      self_->send(link->second.actor, call_atom::value, calls_, std::move(topic), std::move(request));
    });
  }

 private:
  /// Calls are numbered here, as CAF ends a request to a dead node only by a time limit.
  struct Link {
    Peer peer;
    MeshActor actor;
    std::uint64_t own_end = 0;  ///< see `Hello`
    std::uint64_t other_end = 0;
    std::map<std::uint64_t, Done<std::string>> waiting;
  };

  MeshActor::behavior_type behave(MeshActor::pointer self) {
    self_ = self;
    self->set_down_handler([this](const caf::down_msg& down) { lose(down.source); });
    // By default, an error or an unknown message from another node would end this actor.
    self->set_error_handler([](const caf::error& /*error*/) {});
    self->set_default_handler(caf::drop);
    return {
        [this](hello_atom, const std::string& json) {
          const auto hello = attempt([&] { return from_json<Hello>(JsonDoc::parse(json)); });
          if (hello.ok() && sender()) hear(hello.value(), sender());
        },
        [this](call_atom, std::uint64_t number, const std::string& topic, std::string& request) {
          if (sender()) take_call(number, topic, std::move(request));
        },
        [this](answer_atom, std::uint64_t number, std::int32_t code, std::string& bytes) {
          Link* link = link_of(sender().address());
          if (link == nullptr) return;
          const auto call = link->waiting.extract(number);
          if (!call || !call.mapped()) return;
          code == 0 ? call.mapped()(std::move(bytes)) : call.mapped()(Error(static_cast<Code>(code), bytes));
        },
        [this](caf::tick_atom) {
          greet_all();
          self_->delayed_send(caf::actor_cast<MeshActor>(self_), kGreetingInterval, caf::tick_atom::value);
        },
        [](MeshStep& step) { step.work(); },
    };
  }

  void step(std::function<void()> work) { caf::anon_send(actor_, MeshStep{std::move(work)}); }
  MeshActor sender() const { return caf::actor_cast<MeshActor>(self_->current_sender()); }

  Link* link_of(const caf::actor_addr& actor) {
    for (auto& [name, link] : links_) {
      if (link.actor.address() == actor) return &link;
    }
    return nullptr;
  }

  void greet(const MeshActor& other, const std::function<void(Hello&)>& add = {}) {
    Hello hello = describe_();
    if (add) add(hello);
    caf::send_as(actor_, other, hello_atom::value, to_json(hello).text());
  }

  void greet(const Link& link) {
    greet(link.actor, [&link](Hello& own) {
      own.own_end = link.own_end;
      own.other_end = link.other_end;
    });
  }

  void greet_all() {
    for (const auto& [name, link] : links_) greet(link);
  }

  /// Has a link that either side has lost be lost by both. False if the greeting was over such a link.
  bool agree_on_link(const Hello& hello, const MeshActor& other) {
    const Link* link = link_of(other.address());
    const std::uint64_t own_end = link != nullptr ? link->own_end : 0;
    const bool is_stale = hello.other_end != 0 && hello.other_end != own_end;
    if (is_stale || hello.dead_end == own_end) lose(other.address());
    if (is_stale) greet(other, [&hello](Hello& own) { own.dead_end = hello.own_end; });
    return !is_stale;
  }

  void hear(const Hello& hello, const MeshActor& other) {
    if (hello.name != self().name && was_dialled(other.address())) listed_(hello);
    if (!agree_on_link(hello, other)) return;
    const auto known = links_.find(hello.name);
    auto refusal = link_refusal(describe_(), hello);
    if (known != links_.end() && known->second.actor != other) {
      refusal = fmt::format("{} is refused: {} has the certificate of {} too", hello.address,
                            known->second.peer.address, hello.name);
    }
    if (!hello.refusal.empty()) refusal = hello.refusal;
    if (refusal) return refuse(hello, other, *refusal);
    const std::string theirs = "at " + hello.name;
    hello.problem.empty() ? problems_.clear(theirs)
                          : problems_.note(theirs, hello.name + ": " + hello.problem);
    const bool is_new = known == links_.end();
    if (!is_new && known->second.other_end == 0) known->second.other_end = hello.own_end;
    if (!is_new && known->second.peer == hello) return;
    {
      const std::lock_guard lock(mutex_);
      Link& link = links_[hello.name];
      link.peer = hello;
      if (is_new) link = {hello, other, ++ends_, hello.own_end};
    }
    if (is_new) {
      problems_.clear("refused " + hello.address);
      log_record(config::LogLevel::info, "cluster.linked", json_object("node", hello.name));
      self_->monitor(other);
      greet(links_.at(hello.name));
    }
    for (const Watcher& watcher : watchers_) watcher(hello, true);
  }

  void refuse(const Hello& hello, const MeshActor& other, const std::string& why) {
    lose(other.address());
    problems_.note("refused " + hello.address, why);
    if (hello.refusal.empty()) greet(other, [&why](Hello& own) { own.refusal = why; });
  }

  void lose(const caf::actor_addr& actor) {
    const Link* found = link_of(actor);
    if (found == nullptr) return;
    std::unique_lock lock(mutex_);
    const Link link = std::move(links_.extract(found->peer.name).mapped());
    lock.unlock();
    log_record(config::LogLevel::warning, "cluster.unlinked", json_object("node", link.peer.name));
    for (const Watcher& watcher : watchers_) watcher(link.peer, false);
    for (const auto& [number, reply] : link.waiting) {
      if (reply) reply(link_loss(link.peer.name));
    }
  }

  void take_call(std::uint64_t number, const std::string& topic, std::string request) {
    const auto reply = [own = actor_, caller = sender(), number](Result<std::string> outcome) {
      const std::int32_t code = outcome.ok() ? 0 : static_cast<std::int32_t>(outcome.error().code());
      caf::send_as(own, caller, answer_atom::value, number, code,
                   outcome.ok() ? std::move(outcome.value()) : std::string(outcome.error().what()));
    };
    const Link* link = link_of(sender().address());
    link != nullptr ? dispatch(link->peer.name, topic, std::move(request), reply)
                    : reply(link_loss(self().name));
  }

  void call_unlinked(const std::string& node, const std::string& topic, std::string request,
                     Done<std::string> reply) {
    const auto answer = [this, reply = std::move(reply)](Result<std::string> outcome) {
      if (reply) step([reply, outcome = std::move(outcome)]() mutable { reply(std::move(outcome)); });
    };
    node == self().name ? dispatch(node, topic, std::move(request), answer) : answer(link_loss(node));
  }

  void dispatch(const std::string& from, const std::string& topic, std::string request,
                const Done<std::string>& reply) {
    const auto served = attempt([&] {
      const auto service = services_.find(topic);
      if (service == services_.end())
        fail(Code::method_not_found, "{} does not serve {}", self().name, topic);
      service->second(from, std::move(request), reply);
    });
    if (!served.ok()) reply(served.error());
  }

  bool is_linked(const caf::actor_addr& actor) {
    const std::lock_guard lock(mutex_);
    return link_of(actor) != nullptr;
  }

  bool was_dialled(const caf::actor_addr& actor) {
    const std::lock_guard lock(mutex_);
    return std::ranges::any_of(dialled_, [&](const auto& each) { return each.second == actor; });
  }

  void keep_dialling(const std::string& peer) {
    std::minstd_rand random(std::random_device{}());
    caf::actor_addr reached;
    // Two nodes that dial each other at the same moment both drop the connection, so one goes second.
    for (Millis pause = config_.listen < peer ? Millis(0) : kDialPause; reached != actor_.address();
         pause = kDialPause + Millis(random() % kDialPause.count())) {
      std::this_thread::sleep_for(pause);
      if (reached && is_linked(reached)) {
        // The peer may have dialled this node since the last try failed.
        problems_.clear(peer);
        continue;
      }
      const auto dialled = attempt([&] { return dial(system_, read_address(peer)); });
      if (!dialled.ok()) {
        problems_.note(peer, fmt::format("cannot reach {}: {}", peer, dialled.error().what()));
        continue;
      }
      problems_.clear(peer);
      reached = dialled.value().address();
      {
        const std::lock_guard lock(mutex_);
        dialled_[peer] = reached;
      }
      if (reached != actor_.address()) greet(dialled.value());
      std::this_thread::sleep_for(kGreetingInterval);
    }
  }

  caf::actor_system& system_;
  const config::ClusterConfig config_;
  const std::function<Hello()> describe_;
  Problems& problems_;
  std::map<std::string, Service> services_;
  std::vector<Watcher> watchers_;
  std::function<void(const Hello&)> listed_;

  mutable std::mutex mutex_;  ///< held by the actor to change `links_`, and by others to read it
  std::map<std::string, Link> links_;
  std::map<std::string, caf::actor_addr> dialled_;  ///< by address, and under the mutex
  std::uint64_t calls_ = 0;
  std::uint64_t ends_ = 0;
  MeshActor::pointer self_ = nullptr;
  const MeshActor actor_;  ///< last, as it starts at once
};

}  // namespace

std::unique_ptr<Links> spawn_mesh(caf::actor_system& system, const config::ClusterConfig& config,
                                  std::function<Hello()> describe, Problems& problems) {
  return std::make_unique<CafMesh>(system, config, std::move(describe), problems);
}

}  // namespace helix::actors
