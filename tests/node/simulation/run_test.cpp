/// The run directory and the runs' actors, through the API of a simulated node.

#include "storage/streams.hpp"
#include "tests/node/simulation/life.hpp"

using namespace helix;
using namespace helix::node;
using namespace std::chrono_literals;

namespace {

struct OneRun {
  /// Starts a run whose model makes one call, and then answers.
  void start(std::string_view call, std::string_view policy = "") {
    write_file(folder.path() / "script.jsonl",
               fmt::format("{{\"tool_calls\": [{}]}}\n{{\"text\": \"Done.\"}}", call));
    write_file(folder.path() / "helix.toml",
               fmt::format(R"(providers.p = {{ kind = "script", file = "script.jsonl" }}
agents.a = {{ tools = ["launch"], ceilings.max_wall_seconds = 86400 }}
{})",
                           policy));
    restart();
    life->call("run.create", json_object("agent_id", "agt_a", "goal", "g"),
               [this](const Result<Json>& run) { id = JsonDoc(run.value())["id"].string(); });
  }

  void restart() {
    life.reset();
    life.emplace(folder.path(), timeline, witness);
    timeline.settle();
  }

  Run run() const { return storage::require<Run>(life->rows(), id); }

  TempDir folder;
  Timeline timeline;
  Witness witness;
  std::optional<Life> life;
  std::string id;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(runs, OneRun)

BOOST_AUTO_TEST_CASE(a_sleep_ends_on_the_millisecond_across_a_restart) {
  start(R"({"name": "sleep", "arguments": {"duration_seconds": 7200}})");
  timeline.pass(1h);
  restart();
  timeline.pass(1h - 1ms);
  BOOST_TEST((run().state == RunState::sleeping));
  timeline.pass(1ms);
  BOOST_TEST((run().state == RunState::complete));
}

BOOST_AUTO_TEST_CASE(a_hold_expires_at_its_time_and_its_call_is_never_made) {
  start(R"({"name": "launch"})", R"(policy = [{ tool = "helix.launch", action = "hold", expires = "10m" }])");
  timeline.pass(10min - 1ms);
  BOOST_TEST((run().waiting_on == Wait::hold));
  timeline.pass(1ms);
  BOOST_TEST((run().state == RunState::complete && witness.effects.empty()));
}

BOOST_AUTO_TEST_CASE(a_stop_waits_for_the_result_of_an_irreversible_call_and_no_step_follows) {
  start(R"({"name": "launch"})", R"(policy = [{ tool = "helix.launch", action = "allow" }])");
  while (witness.effects.empty()) BOOST_TEST_REQUIRE(timeline.step());
  const auto events = [&](std::string_view type) {
    return std::ranges::count_if(witness.streamed[id],
                                 [&](const std::string& wire) { return Event(0, wire).type() == type; });
  };
  const auto held_back = life->stage().take_work();
  bool has_stopped = false;
  life->node().wind_down([&](const Result<>&) { has_stopped = true; });
  timeline.settle();
  BOOST_TEST(!has_stopped);
  for (const auto& work : held_back) work();
  timeline.settle();
  BOOST_TEST(has_stopped);
  BOOST_TEST(events("tool.returned") + events("hold.queued") == 1);
  BOOST_TEST(events("model.called") == 1);
}

BOOST_AUTO_TEST_SUITE_END()
