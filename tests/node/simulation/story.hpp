#pragma once

/// Random agents, under crashes, lost writes, reordered replies, racing people and passing time.

#include "protocol/events/agent.hpp"
#include "storage/streams.hpp"
#include "tests/node/simulation/life.hpp"
#include "tests/storage/chain.hpp"

namespace helix::node {

inline constexpr double kBudgetUsd = 0.255;

inline void write_script(const fs::path& folder, std::mt19937& random) {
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
max_output_tokens = 1000

[agents.a]
tools = ["launch"]
ceilings = { max_cycles = 5, max_subagents = 3, max_tool_calls_per_cycle = 4, max_wall_seconds = 10800 }

[[policy]]
tool = "helix.launch"
action = "hold"
expires = "30m")");
}

/// How often what the stories are about really happened.
struct Tally {
  std::size_t effects = 0;
  int expiries = 0;
  int deadlines = 0;
  int timers = 0;
};

class Story {
 public:
  Story(unsigned seed, Tally& tally) : Story(tally, seed) {
    life_ = std::make_shared<Life>(folder_.path(), timeline_, witness_);
    timeline_.settle();
  }

  void play() {
    for (int moment = 0; moment < 2000; ++moment) {
      if (one_in(500)) crash();
      if (life_->is_serving && (one_in(200) || moment == 0)) start_a_run();
      if (one_in(150)) timeline_.jump(std::chrono::minutes(timeline_.random() % 120));
      if ((!timeline_.step() || one_in(40)) && life_->is_serving) meddle();
    }
    wind_up();
  }

  /// Everyone cooperates, and every run must end.
  void wind_up() {
    for (int round = 0;; ++round) {
      timeline_.settle();
      if (live_runs().empty()) return;
      BOOST_TEST_REQUIRE(round < 200, "a run never ends");
      for (const Hold& hold : pending_holds()) decide(hold, Decision::approve);
      for (const Run& run : live_runs()) {
        if (run.waiting_on != Wait::subagents) life_->call("run.continue", json_object("run_id", run.id));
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
    tally_.effects += witness_.effects.size();
  }

  const Witness& witness() const { return witness_; }

 protected:
  /// Only writes the script, for a story that starts its own servers.
  Story(Tally& tally, unsigned seed) : timeline_(seed), tally_(tally) {
    write_script(folder_.path(), timeline_.random);
  }

  bool one_in(unsigned times) { return timeline_.random() % times == 0; }
  const storage::Reader& rows() const { return life_->rows(); }
  std::vector<Hold> pending_holds() const { return storage::select<Hold>(rows(), {"state", "pending"}); }

  std::vector<Run> live_runs() const {
    auto runs = storage::select<Run>(rows(), {"state", "running"});
    std::ranges::move(storage::select<Run>(rows(), {"state", "sleeping"}), std::back_inserter(runs));
    return runs;
  }

  void crash() {
    if (one_in(2)) {
      life_->lose_writes();
      for (auto steps = timeline_.random() % 30; steps > 0; --steps) timeline_.step();
    }
    life_.reset();
    life_ = std::make_shared<Life>(folder_.path(), timeline_, witness_);
  }

  void start_a_run() {
    life_->call("run.create", json_object("agent_id", "agt_a", "goal", "g", "budget_usd", kBudgetUsd),
                [this](const Result<Json>& run) {
                  acknowledged_runs_.push_back(JsonDoc(run.value())["id"].string());
                });
  }

  void decide(const Hold& hold, Decision decision) {
    life_->call("hold.decide", json_object("hold_id", hold.id, "decision", decision),
                [this, id = hold.id, decision](const Result<Json>& answer) {
                  if (answer.ok()) acknowledged_decisions_.emplace_back(id, decision);
                });
  }

  void meddle() {
    if (!one_in(3)) return;
    const auto holds = pending_holds();
    if (!holds.empty() && one_in(2))
      return decide(holds[timeline_.random() % holds.size()],
                    one_in(4) ? Decision::reject : Decision::approve);
    const auto runs = live_runs();
    if (runs.empty()) return;
    const Json run = json_object("run_id", runs[timeline_.random() % runs.size()].id);
    const auto choice = timeline_.random() % 12;
    if (choice == 2) return life_->call("run.say", merged(run, json_object("text", "Go on.")));
    life_->call(choice == 0 ? "run.cancel" : choice == 1 ? "run.pause" : "run.continue", run);
  }

  void count(const Event& event) {
    if (const auto decided = event.as<HoldDecided>();
        decided && decided->decision == Decision::expire && !decided->comment)
      ++tally_.expiries;
    if (const auto fault = event.as<Fault>(); fault && fault->message.starts_with("max_wall_seconds"))
      ++tally_.deadlines;
    if (const auto woken = event.as<RunWoken>(); woken && woken->by == "timer") ++tally_.timers;
  }

  void check_run(const Run& run) {
    std::map<std::string, int> seen;
    std::map<std::string, int> approvals;
    std::map<int, int> calls_made;
    const auto ceilings = storage::require<Agent>(rows(), run.agent_id).ceilings;
    for (std::uint64_t seq = 0; const std::string& wire : witness_.streamed[run.id]) {
      const Event event(++seq, wire);
      BOOST_TEST(seen["run.ended"] == 0, "after the end: " << wire);
      count(event);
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

  TempDir folder_{"/dev/shm"};  ///< where a sync costs nothing
  Timeline timeline_;
  Tally& tally_;
  Witness witness_;

  std::vector<std::string> acknowledged_runs_;
  std::vector<std::pair<std::string, Decision>> acknowledged_decisions_;
  std::shared_ptr<Life> life_;  ///< the server that is called, and checked
};

/// HELIX_SEEDS=N runs N seeds in place of a few; HELIX_FIRST_SEED picks where to start.
inline void for_each_seed(unsigned few, const std::function<void(unsigned seed)>& tell) {
  const auto setting = [](const char* variable, unsigned otherwise) {
    const char* given = std::getenv(variable);
    return given != nullptr ? static_cast<unsigned>(std::stoul(given)) : otherwise;
  };
  const unsigned first = setting("HELIX_FIRST_SEED", 1);
  for (unsigned seed = first; seed < first + setting("HELIX_SEEDS", few); ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) { tell(seed); }
  }
}

}  // namespace helix::node
