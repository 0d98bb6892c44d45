#include "actors/placement/placement.hpp"

#include "actors/placement/needs.hpp"
#include "tests/actors/mission/scripted_workspaces.hpp"
#include "tests/actors/stage.hpp"

namespace helix::actors {
namespace {

using namespace std::chrono_literals;
using Lines = std::vector<std::string>;

/// A node's host and executors, whose work a test can hold up, and the leader's links to other such nodes.
struct FakeNode final : Mesh, Workers {
  FakeNode(Stage& stage, Peer peer, bool in_cluster) : stage(stage), peer(std::move(peer)) {
    spawn_executor_host(stage.system, host, workspaces, *this, in_cluster ? this : nullptr);
  }

  void post(std::function<void()> work) override {
    is_held ? held.push_back(std::move(work)) : stage.post(std::move(work));
  }
  void release() {
    is_held = false;
    for (auto& work : std::exchange(held, {})) post(std::move(work));
  }

  Peer self() const override { return peer; }
  std::vector<Peer> peers() const override {
    std::vector<Peer> all;
    all.reserve(links.size());
    for (const auto& [name, node] : links) all.push_back(node->peer);
    return all;
  }
  void serve(std::string topic, Service service) override { services[topic] = std::move(service); }
  void watch(Watcher watcher) override { watchers.push_back(std::move(watcher)); }
  void call(const std::string& node, std::string_view topic, std::string request,
            Done<std::string> reply) override {
    if (!links.contains(node)) return reply(link_loss(node));
    const auto waiting = std::make_shared<Done<std::string>>(std::move(reply));
    calls[node].push_back(waiting);
    links[node]->services.at(std::string(topic))(peer.name, std::move(request),
                                                 [waiting](Result<std::string> answer) {
                                                   if (*waiting)
                                                     std::exchange(*waiting, {})(std::move(answer));
                                                 });
  }

  void link(FakeNode& other, bool linked) {
    linked ? void(links[other.peer.name] = &other) : void(links.erase(other.peer.name));
    for (const Watcher& watcher : watchers) watcher(other.peer, linked);
    for (const Watcher& watcher : other.watchers) watcher(peer, linked);
    for (const auto& waiting : std::exchange(calls[other.peer.name], {})) {
      if (*waiting) std::exchange(*waiting, {})(link_loss(other.peer.name));
    }
  }

  Stage& stage;
  const Peer peer;
  Lines did;
  ScriptedWorkspaces workspaces{[this](const JobRequest& request) -> JobReply {
    if (std::holds_alternative<BaselineJob>(request.job)) return Measured{};
    if (std::holds_alternative<CommandJob>(request.job)) return AttemptExecuted{};
    return ToolReply{did.emplace_back(std::get<ToolJob>(request.job).call_id) + " done on " + peer.name};
  }};
  ExecutorHost host;
  bool is_held = false;
  std::vector<std::function<void()>> held;
  std::map<std::string, Service> services;
  std::vector<Watcher> watchers;
  std::map<std::string, FakeNode*> links;
  std::map<std::string, std::vector<std::shared_ptr<Done<std::string>>>> calls;
};

/// The real placement, hosts and executors. Every node has every commit.
template <bool kInCluster>
struct PlacementRig {
  PlacementRig() {
    const auto succeed = []<class Message>(Message, auto reply) {
      if constexpr (Answered<Message>) {
        if (reply) reply(typename Message::Reply{});
      }
    };
    mirrors.connect(succeed);
    replicator.connect(succeed);
    runs.connect([this]<class Message>(Message message, auto reply) {
      if constexpr (std::same_as<Message, ToRun>) {
        heard.push_back(std::visit([](const auto& event) { return to_json(event).text(); },
                                   std::get<RecordPlacement>(message.command).news));
        journal(std::move(reply));
      }
    });
    spawn_placement(stage.system, executors, leader.host, timeline, kInCluster ? &leader : nullptr, mirrors,
                    replicator, runs);
  }
  ~PlacementRig() { stage.crash(); }

  /// Every answer, and all news for the journal, becomes a line of `heard`.
  void send(int lane, Job job, std::optional<Millis> limit = {}) {
    const MissionContext context{.run_id = "run_1",
                                 .inputs = {.repo = "/shop", .node = "a"},
                                 .origin = "origin",
                                 .ties = MissionTies{"a"},
                                 .home_baseline = digest_of({})};
    executors.send(RunJob{context, lane, std::move(job), limit}, [this](const Result<JobReply>& answer) {
      heard.push_back(answer.ok() ? std::get<ToolReply>(answer.value()).text : answer.error().what());
    });
  }
  void call(int lane, const std::string& id, std::optional<Millis> limit = {}) {
    send(lane, ToolJob{.call_id = id}, limit);
  }

  void expect(const Lines& lines) {
    timeline.settle();
    BOOST_TEST(heard == lines, boost::test_tools::per_element());
    heard.clear();
  }

  Timeline timeline;
  Stage stage{timeline};
  FakeNode leader{stage, {.name = "a", .version = "1", .term = 1}, kInCluster};
  FakeNode x1{stage, {.name = "x1", .role = NodeRole::executor, .version = "1", .slots = 1}, true};
  FakeNode x2{stage, {.name = "x2", .role = NodeRole::executor, .version = "1", .slots = 1}, true};
  MirrorService mirrors;
  CommitReplicator replicator;
  Runs runs;
  std::function<void(Done<Json>)> journal = [](const Done<Json>& recorded) { recorded(Json{}); };
  Executors executors;
  Lines heard;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(placement_on_one_node, PlacementRig<false>)

BOOST_AUTO_TEST_CASE(a_lanes_jobs_are_done_in_order_and_nothing_is_reported_of_nodes) {
  Lines expected;
  for (int each = 0; each < 20; ++each) {
    call(1, std::to_string(each));
    expected.push_back(fmt::format("{} done on a", each));
  }
  expect(expected);
}

BOOST_AUTO_TEST_CASE(there_is_no_limit_of_slots) {
  leader.is_held = true;
  for (int lane = 1; lane <= 50; ++lane) call(lane, "call");
  expect({});
  BOOST_TEST(leader.held.size() == 50U);
  BOOST_TEST(leader.workspaces.count_open() == 1);
}

BOOST_AUTO_TEST_CASE(a_halt_stops_the_lanes_jobs_so_far_and_no_others) {
  leader.is_held = true;
  call(1, "begun");
  call(1, "queued");
  call(2, "rival");
  timeline.settle();
  executors.send(HaltLane{"run_1", 1});
  call(1, "later");
  timeline.settle();
  leader.release();
  timeline.settle();
  BOOST_TEST(std::erase(heard, "rival done on a") == 1U);
  expect({"stopped", "stopped", "later done on a"});
}

BOOST_AUTO_TEST_CASE(a_time_limit_stops_only_its_own_job) {
  call(1, "quick", 10s);
  expect({"quick done on a"});
  leader.is_held = true;
  call(1, "in time", 60s);
  timeline.pass(59s);
  leader.release();
  expect({"in time done on a"});

  leader.is_held = true;
  call(1, "slow", 60s);
  timeline.pass(60s);
  leader.release();
  expect({"stopped"});
}

BOOST_AUTO_TEST_CASE(a_dismissed_lane_takes_no_more_jobs_and_a_dismissed_mission_frees_its_workspace) {
  leader.is_held = true;
  call(1, "begun");
  timeline.settle();
  executors.send(DismissLanes{"run_1", 1});
  call(1, "late");
  expect({"the attempt is over"});
  leader.release();
  expect({"stopped"});
  call(2, "next");
  expect({"next done on a"});
  BOOST_TEST(leader.workspaces.count_open() == 1);

  BOOST_TEST(timeline.ask(executors, EraseWorkspaces{{"run_1"}}).value().empty());
  call(3, "too late");
  expect({"the attempt is over"});
  BOOST_TEST((leader.workspaces.count_open() == 0 && leader.workspaces.erased == Lines{"run_1"}));
}

BOOST_AUTO_TEST_CASE(a_stop_fails_no_job_and_is_answered_once_the_executors_have_gone) {
  leader.is_held = true;
  call(1, "begun");
  timeline.settle();
  executors.send(StopExecutors{}, [this](const Result<>&) {
    heard.push_back(fmt::format("{} open", leader.workspaces.count_open()));
  });
  expect({});
  leader.release();
  expect({"0 open"});
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(placement_in_a_cluster, PlacementRig<true>)

BOOST_AUTO_TEST_CASE(an_attempt_waits_for_a_node_and_then_for_its_slot) {
  call(1, "one");
  expect({R"({"attempt":1,"reason":"no node that can run it is linked"})"});
  leader.link(x1, true);
  expect({R"({"attempt":1,"node":"x1","tie":""})", "one done on x1"});
  call(2, "two");
  timeline.pass(5s);
  expect({R"({"attempt":2,"reason":"no slot is free"})"});
  BOOST_TEST(timeline.ask(executors, CountBusySlots{}).value().at("x1") == 1);
  executors.send(DismissLanes{"run_1", 1});
  expect({R"({"attempt":2,"node":"x1","tie":""})", "two done on x1"});
}

BOOST_AUTO_TEST_CASE(a_job_whose_node_is_lost_is_done_on_another_and_the_lost_one_frees_its_workspace) {
  leader.link(x1, true);
  leader.link(x2, true);
  call(1, "one");
  expect({R"({"attempt":1,"node":"x1","tie":""})", "one done on x1"});
  x1.is_held = true;
  call(1, "two");
  timeline.settle();
  leader.link(x1, false);
  timeline.pass(1s);
  x1.release();
  expect({R"({"attempt":1,"node":"x1","reason":"the node was lost"})",
          R"({"attempt":1,"node":"x2","tie":""})", "two done on x2"});
  BOOST_TEST((x1.did == Lines{"one"} && x1.workspaces.count_open() == 0));
}

BOOST_AUTO_TEST_CASE(a_command_whose_node_is_lost_is_not_run_again_as_it_may_have_spent) {
  leader.link(x1, true);
  leader.link(x2, true);
  call(1, "one");
  timeline.settle();
  heard.clear();
  x1.is_held = true;
  send(1, CommandJob{{}, {.command = {"fix"}}});
  timeline.settle();
  leader.link(x1, false);
  timeline.pass(1s);
  expect({R"({"attempt":1,"node":"x1","reason":"the node was lost"})", link_loss("x1").what()});
}

BOOST_AUTO_TEST_CASE(a_job_starts_only_once_its_placement_is_journaled) {
  Done<Json> commit;
  journal = [&](Done<Json> recorded) { commit = std::move(recorded); };
  leader.link(x1, true);
  call(1, "one");
  timeline.pass(5s);
  expect({R"({"attempt":1,"node":"x1","tie":""})"});
  BOOST_TEST(x1.did.empty());
  commit(Json{});
  expect({"one done on x1"});
}

BOOST_AUTO_TEST_CASE(a_job_of_a_mission_that_is_over_fails_and_frees_its_slot) {
  journal = [](const Done<Json>& recorded) { recorded(Error(ErrorKind::lifecycle_conflict, "it is over")); };
  leader.link(x1, true);
  call(1, "one");
  expect({R"({"attempt":1,"node":"x1","tie":""})", "it is over"});
  BOOST_TEST(x1.did.empty());
  auto busy = timeline.ask(executors, CountBusySlots{}).value();
  BOOST_TEST(busy["x1"] == 0);
}

BOOST_AUTO_TEST_CASE(a_node_that_is_stopping_starts_no_job_on_another) {
  leader.link(x1, true);
  call(1, "one");
  expect({R"({"attempt":1,"node":"x1","tie":""})", "one done on x1"});
  x1.is_held = true;
  call(1, "begun");
  call(1, "queued");
  timeline.settle();
  executors.send(StopExecutors{});
  timeline.settle();
  x1.release();
  expect({});
  BOOST_TEST((x1.did == Lines{"one", "begun"}));
}

BOOST_AUTO_TEST_CASE(a_time_limit_ends_the_wait_for_a_slot) {
  call(1, "one", 30s);
  timeline.pass(30s);
  expect({R"({"attempt":1,"reason":"no node that can run it is linked"})", "stopped"});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace helix::actors
