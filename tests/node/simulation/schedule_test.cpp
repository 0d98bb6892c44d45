#include "storage/row_keys.hpp"
#include "tests/node/simulation/life.hpp"

using namespace helix;
using namespace helix::node;

BOOST_AUTO_TEST_CASE(a_schedule_makes_up_its_latest_time_and_records_those_that_it_skips) {
  const TempDir folder;
  write_file(folder.path() / "script.jsonl",
             R"({"tool_calls": [{"name": "sleep", "arguments": {"duration_seconds": 999}}]})");
  write_file(folder.path() / "helix.toml", R"(providers.p = { kind = "script", file = "script.jsonl" }
agents.one.schedule = { cron = "@daily", time_zone = "Asia/Kolkata", goal = "Look." }
agents.many.schedule = { cron = "@daily", time_zone = "Asia/Kolkata", goal = "Look.", overlap = true })");
  Timeline timeline;
  Witness witness;
  Life life(folder.path(), timeline, witness);
  const auto tick = [&] {
    timeline.settle();
    life.node().tick();
    timeline.settle();
  };
  const auto come_back_after_three_days = [&] {
    timeline.time += std::chrono::days(3);
    tick();
  };
  const storage::Reader& rows = life.rows();
  const auto skipped = [&] { return storage::require<Agent>(rows, "agt_one").last_skipped.value(); };
  const auto runs_of = [&](const char* id) { return storage::select<Run>(rows, {"agent", id}).size(); };
  tick();

  come_back_after_three_days();
  BOOST_TEST((runs_of("agt_one") == 1 && skipped().reason == "missed" && skipped().count == 2));
  BOOST_TEST(format_time(skipped().last).substr(11, 5) == "18:30");
  life.journal().store().write(
      {{storage::kLastRewindRow,
        json_object("cause", "a restore", "at", timeline.now() + std::chrono::days(3)).text()}});
  come_back_after_three_days();
  BOOST_TEST((runs_of("agt_one") == 1 && skipped().reason == "still_running" && skipped().count == 3));
  BOOST_TEST(runs_of("agt_many") == 2U);
  // The last run makes up for a time before the restore, so it may have been made once already.
  int rewound = 0;
  for (const auto& [stream, events] : witness.streamed) {
    for (const std::string& event : events) rewound += event.find("run.rewound") != std::string::npos ? 1 : 0;
  }
  BOOST_TEST(rewound == 1);
}
