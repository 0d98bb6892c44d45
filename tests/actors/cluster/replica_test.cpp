#include <spdlog/spdlog.h>
#include <algorithm>

#include "actors/mesh/calls.hpp"
#include "actors/replica/member.hpp"
#include "storage/replication/replica_rows.hpp"
#include "storage/replication/shared_log.hpp"
#include "tests/actors/cluster/fake_network.hpp"
#include "tests/support.hpp"

using namespace helix;
using namespace helix::actors;
using namespace std::chrono_literals;

namespace {

/// A replica from its start to its end, with no runs.
struct ReplicaProcess {
  ReplicaProcess(const fs::path& folder, std::string own_name, Timeline& timeline, FakeCluster& cluster)
      : name(std::move(own_name)),
        stage(timeline),
        network(cluster, stage),
        settings(folder / "helix.toml", {}, secrets, [](const auto& /*rule*/) {}),
        data(folder / "data"),
        journal(data.path() / "journal", data.blinding_key(), {}, storage::Journal::Writing::by_hand) {
    stage.journal = &journal;
    const auto lead = [this](const Done<>& done) {
      ++times_led;
      done(Unit{});
    };
    member = std::make_unique<Member>(
        stage.system, stage, network, settings, data, journal, name,
        NodeHooks{lead, [this](const std::string& why) { restart_reason = why; },
                  [](const Error& error) { BOOST_ERROR("a replica quit: " << error.what()); }});
    member->start([](const Result<>&) {});
  }
  ~ReplicaProcess() { stage.crash(); }

  bool leads() const { return member->state() == NodeState::leader; }
  std::string row(const std::string& key) const { return journal.durable().get(key).value_or(""); }

  const std::string name;
  Stage stage;
  FakeNetwork network;
  storage::Secrets secrets;
  config::Settings settings;
  storage::DataFolder data;
  storage::Journal journal;
  std::unique_ptr<Member> member;
  int times_led = 0;
  std::string restart_reason;
};

/// Three replicas that have begun with empty folders: one has founded the cluster, and two have taken copies.
struct ThreeReplicas {
  ThreeReplicas() {
    spdlog::default_logger()->sinks().clear();
    for (const std::string name : {"a", "b", "c"}) {
      fs::create_directories(folder.path() / name);
      write_file(folder.path() / name / "helix.toml", FakeCluster::table_for(name));
      start(name);
    }
    pass_until([this] {
      for (const std::string name : {"a", "b", "c"}) {
        if (!replicas[name]->restart_reason.empty()) start(name);
      }
      return std::ranges::all_of(replicas | std::views::values, [](const auto& each) {
        return each->member->leader() && each->member->replicas().size() == 3;
      });
    });
  }

  void start(const std::string& name) {
    replicas.erase(name);
    replicas[name] = std::make_unique<ReplicaProcess>(folder.path() / name, name, timeline, cluster);
  }

  /// How long it took. Never may two replicas lead meanwhile.
  Millis pass_until(const std::function<bool()>& holds) {
    const Time began = timeline.now();
    for (; !holds(); timeline.pass(50ms)) {
      BOOST_TEST_REQUIRE(all_that(true).size() <= 1U);
      BOOST_TEST_REQUIRE((timeline.now() - began < 1min));
    }
    return timeline.now() - began;
  }

  std::vector<ReplicaProcess*> all_that(bool lead) const {
    std::vector<ReplicaProcess*> found;
    for (const auto& [name, replica] : replicas) {
      if (replica->leads() == lead) found.push_back(replica.get());
    }
    return found;
  }
  ReplicaProcess& leader() const { return *all_that(true).at(0); }
  ReplicaProcess& follower() const { return *all_that(false).at(0); }

  template <class T = Unit>
  Result<T> outcome_of(const std::function<void(Done<T>)>& begin) {
    std::optional<Result<T>> outcome;
    begin([&](Result<T> given) { outcome = std::move(given); });
    timeline.settle();
    pass_until([&] { return outcome.has_value(); });
    return *outcome;
  }

  Result<> write(ReplicaProcess& replica, const std::string& key, const std::string& value) {
    storage::Batch batch(replica.journal.latest());
    batch.put(key, value);
    return outcome_of<Unit>([&](Done<> done) { replica.journal.commit(std::move(batch), std::move(done)); });
  }

  bool all_have(const std::string& key, const std::string& value) const {
    return std::ranges::all_of(replicas, [&](const auto& each) { return each.second->row(key) == value; });
  }

  TempDir folder{"/dev/shm"};
  Timeline timeline;
  FakeCluster cluster{timeline};
  std::map<std::string, std::unique_ptr<ReplicaProcess>> replicas;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(replica_actors, ThreeReplicas)

BOOST_AUTO_TEST_CASE(one_is_elected_and_stays_the_leader_of_all) {
  const std::string elected = leader().name;
  timeline.pass(10s);
  for (const auto& [name, replica] : replicas) {
    BOOST_TEST(replica->member->leader().value_or("") == elected);
    BOOST_TEST(replica->times_led == (name == elected ? 1 : 0));
    BOOST_TEST(replica->data.public_key() == leader().data.public_key());
    BOOST_TEST((replica->member->is_settled() && replica->restart_reason.empty()));
  }
}

BOOST_AUTO_TEST_CASE(a_number_that_was_overwritten_in_etcd_is_named) {
  EtcdContents contents{timeline};
  contents.rows["/helix/state/trimmed"] = {"none"};
  FakeEtcd connection(contents, [] { return false; });
  BOOST_TEST(error_of([&] { storage::SharedLog(connection, "/helix/").read(); }) ==
             "etcd's /helix/state/trimmed is \"none\", which is not a whole number");
}

BOOST_AUTO_TEST_CASE(followers_apply_the_log_which_is_then_trimmed) {
  for (int count = 1; count <= 20; ++count) BOOST_TEST(write(leader(), "k", std::to_string(count)).ok());
  BOOST_TEST((pass_until([&] { return all_have("k", "20"); }) <= 200ms));
  pass_until([&] {
    return std::ranges::none_of(cluster.etcd.rows,
                                [](const auto& row) { return row.first.starts_with("/helix/log/"); });
  });
  BOOST_TEST(cluster.etcd.compacted > 0);
}

BOOST_AUTO_TEST_CASE(another_leads_once_the_lease_of_a_dead_leader_has_run_out) {
  BOOST_TEST(write(leader(), "k", "acknowledged").ok());
  const Peer dead = leader().member->mesh().self();
  BOOST_TEST(follower().row("k").empty());
  replicas.erase(dead.name);

  const Millis took = pass_until([&] { return !all_that(true).empty(); });
  BOOST_TEST((took >= 1700ms && took <= 2200ms));
  BOOST_TEST(leader().member->mesh().self().term > dead.term);
  BOOST_TEST(leader().row("k") == "acknowledged");

  BOOST_TEST(write(leader(), "k", "later").ok());
  start(dead.name);
  pass_until([&] { return all_have("k", "later"); });
}

BOOST_AUTO_TEST_CASE(a_leader_that_resigns_is_replaced_before_its_lease_would_have_run_out) {
  leader().member->resign();
  BOOST_TEST((pass_until([&] { return !all_that(true).empty(); }) <= 200ms));
}

BOOST_AUTO_TEST_CASE(the_write_of_a_deposed_leader_is_refused_and_it_starts_again) {
  ReplicaProcess& deposed = leader();
  cluster.cut_from_etcd = {deposed.name};
  pass_until([&] { return !deposed.leads() && !all_that(true).empty(); });
  cluster.cut_from_etcd.clear();

  const Result<> written = write(deposed, "k", "stale");
  BOOST_TEST_REQUIRE(!written.ok());
  BOOST_TEST(std::string(written.error().what()).ends_with("(this node no longer leads)"));
  pass_until([&] { return !deposed.restart_reason.empty(); });
  timeline.pass(1s);
  BOOST_TEST(all_have("k", ""));
}

BOOST_AUTO_TEST_CASE(a_leader_that_is_left_alone_stops_serving_and_starts_again) {
  ReplicaProcess& alone = leader();
  std::erase_if(replicas, [&](const auto& each) { return each.second.get() != &alone; });
  timeline.settle();
  BOOST_TEST(!alone.member->leader());
  pass_until([&] { return !alone.restart_reason.empty(); });
  BOOST_TEST(alone.restart_reason == "it has lost the majority of the replicas");
}

BOOST_AUTO_TEST_CASE(a_purge_waits_for_the_linked_replicas_and_names_the_absent_one) {
  const std::string absent = follower().name;
  replicas.erase(absent);
  const auto unpurged = outcome_of<std::vector<std::string>>(
      [&](auto done) { leader().member->purge_replicas(std::move(done)); });
  BOOST_TEST(unpurged.value() == std::vector{absent});
  BOOST_TEST(all_have(storage::kPurgedRow, "1"));
  start(absent);
  pass_until([&] { return all_have(storage::kPurgedRow, "1"); });
}

BOOST_AUTO_TEST_CASE(only_an_absent_replica_can_be_forgotten) {
  const std::string name = follower().name;
  const auto forget = [&] {
    return outcome_of<Unit>([&](Done<> done) { leader().member->forget(name, std::move(done)); });
  };
  BOOST_TEST((forget().error().kind() == ErrorKind::lifecycle_conflict));
  replicas.erase(name);
  timeline.settle();
  BOOST_TEST(forget().ok());
  BOOST_TEST(leader().member->replicas().size() == 2U);
}

BOOST_AUTO_TEST_CASE(a_majority_is_this_node_and_enough_of_the_voters) {
  const auto ask = [&](std::vector<std::string> voters) {
    return outcome_of<MajorityOutcome>([&](auto done) {
             ask_majority(replicas["a"]->member->mesh(), {"identity", "", voters, {"b", "c"}, true},
                          std::move(done));
           })
        .value();
  };
  BOOST_TEST(ask({"a", "b", "c"}).answers.size() == 2U);
  replicas.erase("c");
  const MajorityOutcome without_one = ask({"a", "b", "c"});
  BOOST_TEST((without_one.reached && without_one.failed_node == "c"));
  BOOST_TEST(!ask({"a", "c"}).reached);
}

BOOST_AUTO_TEST_SUITE_END()
