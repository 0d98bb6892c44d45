/// Missions with the real machine, placement, executors and bids, over scripted jobs.

#include "actors/mission/state.hpp"
#include "tests/node/simulation/story.hpp"
#include "tests/workspace/fixture.hpp"

using namespace helix;
using namespace helix::node;

namespace {

constexpr double kMissionBudgetUsd = 0.75;
constexpr double kCommandCostUsd = 0.1;

constexpr std::string_view kMissionSettings = R"([providers.asked]
kind = "script"
file = "asked.jsonl"
usd_per_mtok = { input = 0, output = 1 }

[providers.worker]
kind = "script"
file = "worker.jsonl"
usd_per_mtok = { input = 0, output = 10 }
max_output_tokens = 1000

[mission]
planner = "asked"
bidder = "asked"
max_parallel = 2

[strategies.command]
command = ["fix"]
cost_usd = 0.1

[strategies.fast]
provider = "worker"
approach = "fast"
cost_usd = 0.1

[strategies.safe]
provider = "worker"
approach = "safe"
cost_usd = 0.1
)";

/// How often what the stories are about really happened.
struct MissionTally {
  int ended = 0;
  int accepted_after_a_roll_back = 0;
  int past_their_deadline = 0;
  int bids = 0;
  int tool_calls = 0;
  int crashes = 0;
};

class MissionStory {
 public:
  MissionStory(unsigned seed, fs::path repo, MissionTally& tally)
      : timeline_(seed), repo_(std::move(repo)), tally_(tally) {
    std::string answers;
    for (int each = 0; each < 50; ++each) {
      answers += R"({"usage": {"output_tokens": 100}, "tool_calls": [)"
                 R"({"name": "submit_plan", "arguments": {"phases": [{"goal": "a"}, {"goal": "b"}]}},)"
                 R"({"name": "submit_bid", "arguments": {"summary": "s", "confidence": 0.8}}]})"
                 "\n";
    }
    write_file(folder_.path() / "asked.jsonl", answers);
    write_file(
        folder_.path() / "worker.jsonl",
        R"({"usage": {"output_tokens": 1000}, "tool_calls": [{"name": "shell", "arguments": {"command": "x"}}]})"
        "\n"
        R"({"usage": {"output_tokens": 1000}, "text": "Done."})");
    write_file(folder_.path() / "helix.toml", kMissionSettings);
    start();
    timeline_.settle();
  }

  void play() {
    for (int moment = 0; moment < 1500; ++moment) {
      if (one_in(400)) crash();
      if (life_->is_serving && (one_in(400) || moment == 0)) start_a_mission();
      if (one_in(300)) timeline_.jump(std::chrono::minutes(timeline_.random() % 20));
      timeline_.step();
    }
    timeline_.settle();
  }

  void check() {
    for (const std::string& id : acknowledged_) BOOST_TEST(storage::get<Run>(life_->rows(), id).has_value());
    for (const Run& run : storage::select<Run>(life_->rows(), {})) {
      BOOST_TEST_REQUIRE(!run.is_live(), run.id << " never ends");
      if (run.agent_id == kMissionAgent) check_mission(run);
    }
  }

 private:
  bool one_in(unsigned times) { return timeline_.random() % times == 0; }

  template <class Kind>
  ReplyOf<Kind> reply_to(const Kind& job) {
    if constexpr (std::same_as<Kind, SurveyJob>) {
      return {.root = repo_, .base = "base", .origin = "base", .start = "base"};
    } else if constexpr (std::same_as<Kind, BaselineJob>) {
      return {{.commit = job.commit, .state = workspace::BaselineState::ready}, {.tests = {"test_totals"}}};
    } else if constexpr (std::derived_from<Kind, CollectJob>) {
      timeline_.jump(std::chrono::minutes(timeline_.random() % 5));
      AttemptExecuted work{.commit = timeline_.next("commit"), .tree = timeline_.next("tree")};
      if constexpr (std::same_as<Kind, CommandJob>) work.cost_usd = std::min(kCommandCostUsd, job.budget_usd);
      return work;
    } else if constexpr (std::same_as<ReplyOf<Kind>, workspace::Validation>) {
      return {.verdict = one_in(2) ? workspace::Verdict::verified : workspace::Verdict::failed};
    } else {
      tally_.tool_calls += std::same_as<Kind, ToolJob> ? 1 : 0;
      return {};
    }
  }

  void start() {
    life_.emplace(folder_.path(), timeline_, witness_, nullptr, [this](const JobRequest& request) {
      return std::visit([this](const auto& job) -> JobReply { return reply_to(job); }, request.job);
    });
  }

  void crash() {
    ++tally_.crashes;
    if (one_in(2)) {
      life_->lose_writes();
      for (auto steps = timeline_.random() % 30; steps > 0; --steps) timeline_.step();
    }
    life_.reset();
    start();
  }

  void start_a_mission() {
    MissionInputs inputs{.repo = repo_, .budget_usd = kMissionBudgetUsd};
    if (one_in(2)) inputs.deadline = "10m";
    life_->call(
        "run.create", json_object("agent_id", kMissionAgent, "goal", "Add totals", "inputs", inputs),
        [this](const Result<Json>& run) { acknowledged_.push_back(JsonDoc(run.value())["id"].string()); });
  }

  void check_mission(const Run& run) {
    const MissionState state = state_of(life_->rows(), run);
    const MissionResult result = ended_mission(run);
    const bool was_late = run.result.text().find("the deadline passed") != std::string::npos;
    BOOST_TEST((run.state == RunState::complete || was_late), run.result.text());
    BOOST_TEST((!was_late || state.deadline));
    ++tally_.ended;
    tally_.past_their_deadline += was_late ? 1 : 0;
    tally_.bids += state.bidding_cost_usd > 0 ? 1 : 0;

    std::string head = "base";
    for (const Attempt& attempt : state.attempts) {
      BOOST_TEST(attempt.closed);
      if (!attempt.accepted) continue;
      BOOST_TEST((attempt.validation->accepted() && attempt.base == head));
      head = attempt.work->commit;
      tally_.accepted_after_a_roll_back += attempt.earlier_failures > 0 ? 1 : 0;
    }
    BOOST_TEST(result.commit.value_or("base") == head);

    double spent_usd = run.cost_usd;
    for (const Run& below : storage::select<Run>(life_->rows(), {"ancestor", run.id}))
      spent_usd += below.cost_usd;
    const auto account = storage::require<Account>(life_->rows(), run.id);
    BOOST_TEST(spent_usd <= kMissionBudgetUsd + 1e-9);
    BOOST_TEST((std::abs(spent_usd - account.spent_usd) < 1e-9 && account.reserved_usd == 0));
  }

  TempDir folder_{"/dev/shm"};
  Timeline timeline_;
  const fs::path repo_;
  MissionTally& tally_;
  Witness witness_;
  std::vector<std::string> acknowledged_;
  std::optional<Life> life_;
};

}  // namespace

BOOST_AUTO_TEST_CASE(missions_end_within_their_budgets_whatever_the_order_and_the_crashes) {
  workspace::UserRepo user;  // only admission looks at it
  user.commit({{"totals.py", ""}});
  MissionTally tally;
  for_each_seed(10, [&](unsigned seed) {
    MissionStory story(seed, user.root, tally);
    story.play();
    story.check();
  });
  BOOST_TEST_MESSAGE(
      fmt::format("{} missions under {} crashes: {} attempts accepted after a roll-back, {} missions late, "
                  "{} with bids, {} tool calls",
                  tally.ended, tally.crashes, tally.accepted_after_a_roll_back, tally.past_their_deadline,
                  tally.bids, tally.tool_calls));
  BOOST_TEST((tally.crashes > 0 && tally.accepted_after_a_roll_back > 0 && tally.past_their_deadline > 0));
  BOOST_TEST((tally.bids > 0 && tally.tool_calls > 0));
}
