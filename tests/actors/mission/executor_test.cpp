#include "actors/executor/executor.hpp"

#include <boost/test/unit_test.hpp>

#include "tests/support.hpp"
#include "tests/workspace/fixture.hpp"

namespace helix::actors {
namespace {

struct ExecutorRig {
  ExecutorRig() {
    user.commit({{"log.txt", "start\n"},
                 {"AGENTS.md", "Use tabs."},
                 {"other.py", "def unrelated(): pass\n"},
                 {"src/money.py", std::string(300, '\n') + "def round_cents(amount): pass\n"}});
    restart();
    context.origin = assignment.base = run(SurveyJob{}).origin;
  }

  void restart() { executor.emplace(std::make_shared<MissionWorkspace>(user.data, user.env, secrets)); }

  template <class Job>
  typename Job::Reply run(const Job& job, const std::stop_token& stop = {}) {
    return std::get<typename Job::Reply>(executor->perform({context, job}, stop).reply);
  }

  void append(const std::string& call_id) {
    run(ToolJob{assignment, call_id, "shell", json_object("command", "echo " + call_id + " >> log.txt"),
                true});
  }

  workspace::UserRepo user;
  storage::Secrets secrets;
  MissionContext context{"run_1", {.repo = user.root}};
  Assignment assignment{.ref = "run_1/attempt-1"};
  std::optional<Executor> executor;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(mission_executor, ExecutorRig)

BOOST_AUTO_TEST_CASE(a_models_work_outlives_a_restart_and_a_repeated_call_counts_once) {
  for (const char* call : {"one", "two", "three"}) append(call);
  restart();
  for (const char* call : {"two", "three", "four"}) append(call);
  const AttemptExecuted work = run(CollectJob{assignment, "Log"});
  BOOST_TEST(*user.mirror().read(work.commit, "log.txt") == "start\none\ntwo\nthree\nfour\n");
  BOOST_TEST(user.mirror().history(work.commit, 1).front().parent == assignment.base);
  BOOST_TEST(run(CollectJob{assignment, "Log"}).tree == work.tree);
}

BOOST_AUTO_TEST_CASE(a_command_that_runs_out_of_time_keeps_its_work) {
  const StrategySpec slow{
      .command = {"sh", "-c", "echo \"$HELIX_PROMPT\" > new.txt; echo 0.5 > $HELIX_COST_FILE; sleep 60"}};
  const AttemptExecuted work = run(CommandJob{{assignment, "Try"}, slow, "$(touch x) 'y'", 1, 1500});
  BOOST_TEST(work.files == std::vector<std::string>{"new.txt"});
  BOOST_TEST(*user.mirror().read(*user.mirror().kept(assignment.ref), "new.txt") == "$(touch x) 'y'\n");
  BOOST_TEST(work.summary == "the command ran out of time");
  BOOST_TEST(work.cost_usd == 0.5);
}

BOOST_AUTO_TEST_CASE(excerpts_show_the_passage_that_the_goal_is_about) {
  const Excerpts excerpts = run(ExcerptJob{context.origin, "round_cents loses a cent"});
  BOOST_TEST(excerpts.guide == "Use tabs.\n");
  BOOST_TEST(excerpts.source.find("first:\nsrc/money.py") != std::string::npos);
  BOOST_TEST(excerpts.source.find("def round_cents") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_bad_settings_file_is_named_with_its_line) {
  user.commit({{".helix.toml", "\ntset = 'x'\n"}});
  context.origin = run(SurveyJob{}).origin;
  BOOST_TEST(error_of([&] { run(BaselineJob{context.origin}); }).starts_with(".helix.toml:2"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace helix::actors
