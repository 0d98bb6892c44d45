#pragma once

/// A cluster's etcd, links and steady clock in memory. All that travels goes through the stages' queues.

#include "actors/replica/network.hpp"
#include "tests/actors/cluster/fake_etcd.hpp"
#include "tests/actors/stage.hpp"

namespace helix::actors {

class FakeMesh;

/// What lies between the nodes. It must outlast them.
class FakeCluster final : public storage::SteadyClock {
 public:
  explicit FakeCluster(Timeline& timeline) : etcd{timeline}, timeline_(timeline) {}

  /// The table of the replica with this name.
  static std::string table_for(std::string_view name) {
    return fmt::format(
        "\n[cluster]\nlisten = \"{}:1\"\ncerts = \"certs\"\nslots = 0\netcd = [\"http://etcd.test\"]\n",
        name);
  }

  Instant now() const override { return Instant(timeline_.now().time_since_epoch()); }
  void sleep_for(Millis span) const override { timeline_.jump(span); }

  EtcdContents etcd;
  std::set<std::string> cut_from_etcd;  ///< by name
  std::map<int, FakeMesh*> meshes;      ///< those that are open, by a number that no later process has
  int processes = 0;

 private:
  Timeline& timeline_;
};

/// Links every open mesh with every other that it does not refuse. A link ends with either process.
class FakeMesh final : public Links {
 public:
  FakeMesh(FakeCluster& cluster, Stage& stage, std::function<Hello()> describe)
      : cluster_(cluster), stage_(stage), describe_(std::move(describe)) {}

  ~FakeMesh() override {
    cluster_.meshes.erase(process_);
    announce();
  }

  void open(std::function<void(const Hello&)> /*listed*/) override {
    cluster_.meshes[process_] = this;
    stage_.system.add_fixed(stage_.system.caf().spawn<Heartbeat>(this));
  }

  void announce() override {
    for (const auto& [process, mesh] : cluster_.meshes) mesh->inbox_.post([mesh] { mesh->hear_greetings(); });
  }

  Peer self() const override { return describe_(); }
  std::vector<Peer> peers() const override {
    const auto hellos = greetings();
    return {hellos.begin(), hellos.end()};
  }
  std::vector<Hello> greetings() const override {
    std::vector<Hello> hellos;
    hellos.reserve(links_.size());
    for (const auto& [name, link] : links_) hellos.push_back(link.hello);
    return hellos;
  }

  void serve(std::string topic, Service service) override {
    services_[std::move(topic)] = std::move(service);
  }
  void watch(Watcher watcher) override { watchers_.push_back(std::move(watcher)); }

  void call(const std::string& node, std::string_view topic, std::string request,
            Done<std::string> reply) override {
    inbox_.post([=, this, topic = std::string(topic), &cluster = cluster_] {
      const std::string from = self().name;
      if (node != from && !links_.contains(node)) return reply ? reply(link_loss(node)) : void();
      const int callee = node == from ? process_ : links_[node].process;
      const std::pair call(callee, ++calls_);
      if (reply) waiting_[call] = reply;
      const auto answer = [&cluster, call, caller = process_](const Result<std::string>& outcome) {
        deliver(cluster, caller, [call, outcome](FakeMesh& mesh) {
          if (const auto waiting = mesh.waiting_.extract(call)) waiting.mapped()(outcome);
        });
      };
      deliver(cluster, callee, [=](FakeMesh& mesh) {
        mesh.hear_greetings();
        const auto served = try_result([&] { mesh.services_.at(topic)(from, request, answer); });
        if (!served.ok()) answer(served.error());
      });
    });
  }

 private:
  struct Link {
    int process = 0;
    Hello hello;
  };

  class Heartbeat final : public Shell {
   public:
    Heartbeat(caf::actor_config& config, FakeMesh* mesh) : Shell(config, "the heartbeat"), mesh_(*mesh) {}

    caf::behavior make_behavior() override {
      beat();
      return handling<>(this);
    }

   private:
    void beat() {
      mesh_.inbox_.post([&mesh = mesh_] { mesh.hear_greetings(); });
      after(Millis(250), [this] { beat(); });
    }

    FakeMesh& mesh_;
  };

  static void deliver(FakeCluster& cluster, int process, std::function<void(FakeMesh&)> take) {
    if (const auto found = cluster.meshes.find(process); found != cluster.meshes.end())
      found->second->inbox_.post([mesh = found->second, take = std::move(take)] { take(*mesh); });
  }

  void hear_greetings() {
    for (const auto& [name, link] : std::map(links_)) {
      if (cluster_.meshes.contains(link.process)) continue;
      links_.erase(name);
      for (const Watcher& watcher : watchers_) watcher(link.hello, false);
      for (const auto& [call, reply] : std::map(waiting_)) {
        if (call.first == link.process) waiting_.extract(call).mapped()(link_loss(name));
      }
    }
    for (const auto& [process, mesh] : cluster_.meshes) {
      const Hello hello = mesh->describe_();
      if (mesh == this || link_refusal(describe_(), hello)) continue;
      const Peer before = std::exchange(links_[hello.name], {process, hello}).hello;
      if (before == hello) continue;
      for (const Watcher& watcher : watchers_) watcher(hello, true);
    }
  }

  FakeCluster& cluster_;
  Stage& stage_;
  const std::function<Hello()> describe_;
  const int process_ = ++cluster_.processes;
  WorkLane inbox_{stage_, 1};  ///< stands for the mesh's actor
  std::map<std::string, Service> services_;
  std::vector<Watcher> watchers_;
  std::map<std::string, Link> links_;
  std::map<std::pair<int, int>, Done<std::string>>
      waiting_;  ///< by the process that was called, and the call
  int calls_ = 0;
};

/// One process's way into a `FakeCluster`.
class FakeNetwork final : public ClusterNetwork {
 public:
  FakeNetwork(FakeCluster& cluster, Stage& stage) : cluster_(cluster), stage_(stage) {}

  std::string own_name(const config::ClusterConfig& config) override {
    return config.listen.substr(0, config.listen.find(':'));
  }

  std::unique_ptr<Links> make_mesh(ActorSystem& /*system*/, Workers& /*workers*/,
                                   const config::ClusterConfig& /*config*/, std::function<Hello()> describe,
                                   Problems& /*problems*/) override {
    return std::make_unique<FakeMesh>(cluster_, stage_, std::move(describe));
  }

  std::shared_ptr<Etcd> reach_etcd(const config::ClusterConfig& config) override {
    return std::make_shared<FakeEtcd>(cluster_.etcd, [this, name = own_name(config)] {
      return stage_.has_crashed || cluster_.cut_from_etcd.contains(name);
    });
  }

  const storage::SteadyClock& steady_clock() override { return cluster_; }

 private:
  FakeCluster& cluster_;
  Stage& stage_;
};

}  // namespace helix::actors
