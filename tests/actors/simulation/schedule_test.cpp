#include <boost/test/unit_test.hpp>

#include "actors/journal/ledger.hpp"
#include "actors/node/upkeep.hpp"
#include "tests/actors/simulation/world.hpp"

namespace helix::actors::simulation {

BOOST_AUTO_TEST_CASE(a_schedule_makes_up_its_latest_time_and_records_those_that_it_skips) {
  const TempDir folder;
  write_file(folder.path() / "script.jsonl",
             R"({"tool_calls": [{"name": "sleep", "arguments": {"duration_seconds": 999}}]})");
  write_file(folder.path() / "helix.toml", R"(providers.p = { kind = "script", file = "script.jsonl" }
agents.one.schedule = { cron = "@daily", time_zone = "Asia/Kolkata", goal = "Look." }
agents.many.schedule = { cron = "@daily", time_zone = "Asia/Kolkata", goal = "Look.", overlap = true })");
  std::mt19937 random(1);
  Witness witness;
  Life life(folder.path(), random, witness);
  const auto settle = [&] {
    while (life.step()) continue;
  };
  const auto come_back_after_three_days = [&] {
    for (const std::string id : {"agt_one", "agt_many"}) {
      const auto wind_back = [](Tree& tree) {
        const std::string key = "c/" + tree.stream();
        auto mark = from_json<std::map<std::string, Json>>(JsonDoc::trusted(tree.rows().get(key).value()));
        mark["through"] = to_json(tree.now() - std::chrono::days(3));
        tree.rows().put(key, to_json(mark).text());
        return Json{};
      };
      transact(life.services, id, wind_back, [](const Result<Json>&) {});
    }
    settle();
    run_schedules(life.services);
    settle();
  };
  const storage::Reader& rows = life.services.journal->durable();
  const auto skipped = [&] { return storage::require<Agent>(rows, "agt_one").last_skipped.value(); };
  const auto runs_of = [&](const char* id) { return storage::select<Run>(rows, {"agent", id}).size(); };
  sync_agents(life.services, [](const Result<>&) {});
  settle();
  run_schedules(life.services);
  settle();

  come_back_after_three_days();
  BOOST_TEST((runs_of("agt_one") == 1 && skipped().reason == "missed" && skipped().count == 2));
  BOOST_TEST(format_time(skipped().last).substr(11, 5) == "18:30");
  life.services.journal->store().write(
      {{"meta/last_rewind", json_object("cause", "a restore", "at", now()).text()}});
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

}  // namespace helix::actors::simulation
