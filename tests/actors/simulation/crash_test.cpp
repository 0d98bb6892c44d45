/// Random agents, under crashes, lost writes, reordered replies and racing people.
/// HELIX_SEEDS=N runs N seeds in place of a few; HELIX_FIRST_SEED picks where to start.

#include <fmt/format.h>

#include <boost/test/unit_test.hpp>

#include "actors/api/call.hpp"
#include "actors/tree/agents.hpp"
#include "actors/tree/runs.hpp"
#include "storage/streams.hpp"
#include "tests/actors/simulation/world.hpp"
#include "tests/storage/chain.hpp"

namespace helix::actors::simulation {
namespace {

constexpr double kBudgetUsd = 0.255;
constexpr Ceilings kCeilings{.max_cycles = 5, .max_subagents = 3, .max_tool_calls_per_cycle = 4};

void write_script(const fs::path& folder, std::mt19937& random) {
  constexpr auto kCalls = names(
      R"({"name": "launch"})", R"({"name": "launch"})", R"({"name": "continue_now"})",
      R"({"name": "learning_memory_write", "arguments": {"namespace": "n", "key": "k", "value": 1}})",
      R"({"name": "spawn_subagent", "arguments": {"name": "c", "initial_goal": "g", "toolset_subset": ["launch"]}})",
      R"({"name": "send_message", "arguments": {"to_agent_id": "parent", "body": 1}})",
      R"({"name": "inbox_read"})", R"({"name": "sleep", "arguments": {"duration_seconds": 3600}})");
  std::string script;
  for (auto replies = 2 + random() % 6; replies > 0; --replies) {
    std::vector<std::string_view> calls(1 + random() % 3);
    for (auto& call : calls) call = kCalls[random() % kCalls.size()];
    script += fmt::format(R"({{"tool_calls": [{}], "usage": {{"output_tokens": 1000}}}})"
                          "\n",
                          fmt::join(calls, ","));
  }
  write_file(folder / "script.jsonl", script + R"({"text": "Done."})");
  write_file(folder / "helix.toml", R"([providers.p]
kind = "script"
file = "script.jsonl"
usd_per_mtok = { input = 0, output = 10 }
max_output_tokens = 1000)");
}

class Story {
 public:
  explicit Story(unsigned seed) : random_(seed) {
    write_script(folder_.path(), random_);
    life_.emplace(folder_.path(), random_, witness_);
  }

  void play() {
    for (int moment = 0; moment < 600; ++moment) {
      if (random_() % 150 == 0) crash();
      if (random_() % 60 == 0 || moment == 0) start_a_run();
      if (!life_->step() || random_() % 12 == 0) meddle();
    }
    // Then everyone cooperates, and every run must end.
    for (int round = 0;; ++round) {
      while (life_->step()) continue;
      if (live_runs().empty()) return;
      BOOST_TEST_REQUIRE(round < 200, "a run never ends");
      for (const Hold& hold : pending_holds()) decide(hold, Decision::approve);
      for (const Run& run : live_runs()) {
        if (run.waiting_on != Wait::subagents) ask(run.id, [](RunCore& core) { continue_run(core, "test"); });
      }
    }
  }

  void check() {
    for (const std::string& id : acknowledged_runs_) BOOST_TEST(storage::get<Run>(rows(), id).has_value());
    for (const auto& [id, decision] : acknowledged_decisions_)
      BOOST_TEST((storage::require<Hold>(rows(), id).decision == decision));
    for (const auto& [stream, streamed] : witness_.streamed) {
      std::vector<std::string> stored;
      storage::read_events(rows(), stream, 0, [&](const storage::SealedEvent& event) {
        stored.emplace_back(event.wire);
        return true;
      });
      BOOST_TEST((stored == streamed));
      BOOST_TEST(storage::check_chain(rows(), stream).seq == stored.size());
    }
    for (const Run& run : storage::select<Run>(rows(), {})) check_run(run);
    for (const Agent& agent : storage::select<Agent>(rows(), {}))
      BOOST_TEST((agent.running_runs == 0 && agent.sleeping_runs == 0));
    BOOST_TEST(storage::select<Signal>(rows(), {}).empty());
    BOOST_TEST(pending_holds().empty());
  }

  std::size_t effects() const { return witness_.effects.size(); }

 private:
  const storage::Reader& rows() const { return life_->services.journal->durable(); }
  std::vector<Hold> pending_holds() const { return storage::select<Hold>(rows(), {"state", "pending"}); }
  std::vector<Run> live_runs() const {
    auto runs = storage::select<Run>(rows(), {});
    std::erase_if(runs, [](const Run& run) { return !run.is_live(); });
    return runs;
  }

  void crash() {
    if (random_() % 2 == 0) {
      life_->lose_writes();
      for (auto steps = random_() % 10; steps > 0; --steps) life_->step();
    }
    life_.reset();
    life_.emplace(folder_.path(), random_, witness_);
  }

  void start_a_run() {
    const auto start = [](Tree& tree) {
      if (tree.head().seq == 0)
        add_agent(tree, tree.stream(), {.name = "a", .toolset = {"launch"}, .ceilings = kCeilings}, {});
      return to_json(
          start_run(tree, {.agent_id = tree.stream(), .goal = "g", .budget_usd = kBudgetUsd}, "test").id);
    };
    transact(life_->services, "agt_a", start, [this](const Result<Json>& id) {
      acknowledged_runs_.push_back(from_json<std::string>(id.value()));
    });
  }

  void ask(
      const std::string& run_id, std::function<void(RunCore&)> work,
      Done<Json> reply = [](const Result<Json>&) {}) {
    ask_run(life_->services, run_id, std::move(reply), [work = std::move(work)](RunCore& core) {
      work(core);
      return Json{};
    });
  }

  void decide(const Hold& hold, Decision decision) {
    ask(
        hold.run_id,
        [id = hold.id, decision](RunCore& core) {
          core.decide_hold({id, decision}, "test");
        },
        [this, id = hold.id, decision](const Result<Json>& answer) {
          if (answer.ok()) acknowledged_decisions_.emplace_back(id, decision);
        });
  }

  void meddle() {
    const auto holds = pending_holds();
    if (!holds.empty() && random_() % 2 == 0) {
      return decide(holds[random_() % holds.size()],
                    random_() % 4 == 0 ? Decision::reject : Decision::approve);
    }
    const auto runs = live_runs();
    if (runs.empty()) return;
    ask(runs[random_() % runs.size()].id, [choice = random_() % 12](RunCore& core) {
      if (choice == 0) return cancel_tree(core, kStoppedByUser);
      if (choice == 1) return pause_run(core, "test");
      choice == 2 ? say_to_run(core, "test", "Go on.") : continue_run(core, "test");
    });
  }

  void check_run(const Run& run) {
    std::map<std::string, int> seen;
    std::map<std::string, int> approvals;
    std::map<int, int> calls_made;
    const auto ceilings = storage::require<Agent>(rows(), run.agent_id).ceilings;
    for (std::uint64_t seq = 0; const std::string& wire : witness_.streamed[run.id]) {
      const Event event(++seq, wire);
      BOOST_TEST(seen["run.ended"] == 0, "after the end: " << wire);
      ++seen[std::string(event.type())];
      if (const auto decided = event.as<HoldDecided>())
        approvals[decided->call_id] += decided->decision == Decision::approve ? 1 : 0;
      if (const auto called = event.as<ToolCalled>(); called && called->action != Action::deny)
        ++calls_made[called->cycle_number];
      // Nothing may go wrong but a limit, or the script's running out after a person's words.
      if (const auto fault = event.as<Fault>(); fault && fault->symbol == "internal_error") {
        BOOST_TEST(fault->message.starts_with("the model call failed (model_invalid"), wire);
      }
    }
    BOOST_TEST(seen["run.ended"] == 1);
    BOOST_TEST(seen["tool.called"] == seen["tool.returned"]);
    BOOST_TEST(seen["budget.reserved"] == seen["budget.settled"]);
    BOOST_TEST(seen["cycle.started"] <= ceilings.max_cycles);
    for (const auto& [cycle, calls] : calls_made) BOOST_TEST(calls <= ceilings.max_tool_calls_per_cycle);
    for (const auto& [name, count] : witness_.effects) {
      if (name.starts_with(run.id)) BOOST_TEST(count <= approvals[name.substr(run.id.size())]);
    }

    const auto descendants = storage::select<Run>(rows(), {"ancestor", run.id});
    BOOST_TEST(std::ssize(descendants) <= ceilings.max_subagents);
    if (!run.ancestor_run_ids.empty()) return;
    double spent_usd = run.cost_usd;
    for (const Run& below : descendants) spent_usd += below.cost_usd;
    const auto account = storage::require<Account>(rows(), run.id);
    BOOST_TEST((spent_usd <= kBudgetUsd && std::abs(spent_usd - account.spent_usd) < 1e-9 &&
                account.reserved_usd == 0));
  }

  TempDir folder_;
  std::mt19937 random_;
  Witness witness_;
  std::vector<std::string> acknowledged_runs_;
  std::vector<std::pair<std::string, Decision>> acknowledged_decisions_;
  std::optional<Life> life_;
};

unsigned setting(const char* variable, unsigned otherwise) {
  const char* given = std::getenv(variable);
  return given != nullptr ? static_cast<unsigned>(std::stoul(given)) : otherwise;
}

}  // namespace

BOOST_AUTO_TEST_CASE(nothing_is_lost_repeated_or_exceeded_whatever_the_order_and_the_crashes) {
  const unsigned first = setting("HELIX_FIRST_SEED", 1);
  std::size_t effects = 0;
  for (unsigned seed = first; seed < first + setting("HELIX_SEEDS", 20); ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      Story story(seed);
      story.play();
      story.check();
      effects += story.effects();
    }
  }
  BOOST_TEST_MESSAGE(effects << " irreversible calls were made");
}

}  // namespace helix::actors::simulation
