/// `analytics.get`: sums over the runs and holds of a period.

#include "node/api/methods.hpp"
#include "protocol/events/mission.hpp"
#include "storage/streams.hpp"

namespace helix::node {
namespace {

/// Beyond these, the oldest are left out and the answer says so.
constexpr std::size_t kMaxRecordsSummed = 100'000;
constexpr std::size_t kMaxMissionsRead = 500;
constexpr int kMaxPeriodDays = 366;
constexpr std::size_t kMaxAgentsRanked = 10;

/// The upper ends of the bins of review waits. One more bin holds the longer ones.
constexpr auto kWaitBinSeconds = std::to_array<std::int64_t>({10, 60, 600, 3600, 6 * 3600, 24 * 3600});

struct DaySpend {
  double agents_usd = 0;
  double missions_usd = 0;

  HELIX_FIELDS(agents_usd, missions_usd)
};

struct AgentSpend {
  std::string agent_id;
  std::string name;
  int runs = 0;
  double cost_usd = 0;

  HELIX_FIELDS(agent_id, name, runs, cost_usd)
};

struct StrategyScore {
  int attempts = 0;
  int accepted = 0;
  double predicted = 0;  ///< the sum of the chances that the simulation gave just before each attempt

  HELIX_FIELDS(attempts, accepted, predicted)
};

struct ReviewerRecord {
  std::map<std::string, int> holds;    ///< by state
  std::vector<std::int64_t> waits_ms;  ///< of those that the reviewer decided

  Json json() {
    std::ranges::sort(waits_ms);
    const auto quantile = [this](std::size_t percent) {
      return waits_ms.empty() ? std::nullopt
                              : std::optional(waits_ms[(waits_ms.size() * percent + 99) / 100 - 1]);
    };
    return json_object("holds", holds, "median_ms", quantile(50), "p90_ms", quantile(90));
  }
};

class Tally {
 public:
  Tally(const storage::Reader& rows, Time since, Time now)
      : rows_(rows), since_(since), days_(day_of(std::max(now, since)) + 1) {
    add_since<Run>(&Run::started_at);
    add_since<Hold>(&Hold::created_at);
  }

  Json json(bool names_agents) {
    std::map<std::string, Json> reviewers;
    for (auto& [name, record] : reviewers_) reviewers[name] = record.json();
    return json_object("days", days_, "agents", costliest_agents(names_agents), "run_states", states_,
                       "verdicts", verdicts_, "reviewers", reviewers, "wait_bin_seconds",
                       std::vector(kWaitBinSeconds.begin(), kWaitBinSeconds.end()), "wait_counts", waits_,
                       "strategies", strategies_, "truncated", truncated_);
  }

 private:
  std::size_t day_of(Time time) const {
    return static_cast<std::size_t>(std::chrono::floor<std::chrono::days>(time - since_).count());
  }

  /// Ids sort by time, so the scan ends at the first record that is too old.
  template <class T>
  void add_since(Time T::*began) {
    std::size_t count = 0;
    storage::scan<T>(rows_, {}, [&](const T& record) {
      if (record.*began < since_) return false;
      if (++count > kMaxRecordsSummed) {
        truncated_ = true;
        return false;
      }
      add(record);
      return true;
    });
  }

  void add(const Run& run) {
    const bool in_mission = run.root_agent_id == kMissionAgent;
    DaySpend& day = days_[std::min(day_of(run.started_at), days_.size() - 1)];
    (in_mission ? day.missions_usd : day.agents_usd) += run.cost_usd;
    AgentSpend& agent = agents_[run.root_agent_id];
    agent.cost_usd += run.cost_usd;
    if (!run.ancestor_run_ids.empty()) return;
    ++agent.runs;
    if (!in_mission) {
      ++states_[std::string(name_of(run.state))];
      return;
    }
    if (const auto verdict = JsonDoc(run.result)["verdict"].string(); !verdict.empty()) ++verdicts_[verdict];
    if (++missions_ > kMaxMissionsRead) {
      truncated_ = true;
      return;
    }
    score_strategies(run.id);
  }

  void score_strategies(const std::string& run_id) {
    std::map<std::string, double> chances;  // by strategy, from the latest simulation
    std::map<int, double> predictions;      // by attempt
    storage::read_events(rows_, run_id, 0, [&](const storage::SealedEvent& sealed) {
      const Event event = sealed.event();
      if (event.type() == BidsSimulated::kType) {
        chances.clear();
        for (const JsonView prospect : event.payload()["decision"]["prospects"].items())
          chances[prospect["strategy"].string()] = prospect["forecast"]["chance"]["mean"].number();
      } else if (const auto started = event.as<AttemptStarted>()) {
        if (chances.contains(started->strategy)) predictions[started->attempt] = chances[started->strategy];
      } else if (const auto ended = event.as<AttemptValidated>();
                 ended && ended->judged && predictions.contains(ended->attempt)) {
        StrategyScore& score = strategies_[ended->strategy];
        ++score.attempts;
        score.accepted += ended->accepted ? 1 : 0;
        score.predicted += predictions[ended->attempt];
      }
      return true;
    });
  }

  void add(const Hold& hold) {
    ReviewerRecord& reviewer = reviewers_[hold.reviewer];
    ++reviewer.holds[std::string(name_of(hold.state))];
    if (!hold.decided_by || !hold.decided_at) return;
    const Millis wait = *hold.decided_at - hold.created_at;
    reviewer.waits_ms.push_back(wait.count());
    ++waits_[static_cast<std::size_t>(std::ranges::count_if(
        kWaitBinSeconds, [&](std::int64_t end) { return std::chrono::seconds(end) <= wait; }))];
  }

  std::vector<AgentSpend> costliest_agents(bool with_names) const {
    std::vector<AgentSpend> ranked;
    for (const auto& [id, spend] : agents_) ranked.emplace_back(spend).agent_id = id;
    std::ranges::sort(ranked, std::greater(),
                      [](const AgentSpend& each) { return std::pair(each.cost_usd, each.runs); });
    ranked.resize(std::min(ranked.size(), kMaxAgentsRanked));
    if (!with_names) return ranked;
    for (AgentSpend& each : ranked) {
      if (const auto agent = storage::get<Agent>(rows_, each.agent_id)) each.name = agent->name;
    }
    return ranked;
  }

  const storage::Reader& rows_;
  const Time since_;
  std::vector<DaySpend> days_;
  std::map<std::string, AgentSpend> agents_;
  std::map<std::string, int> states_;
  std::map<std::string, int> verdicts_;
  std::map<std::string, ReviewerRecord> reviewers_;
  std::vector<int> waits_ = std::vector<int>(kWaitBinSeconds.size() + 1);
  std::map<std::string, StrategyScore> strategies_;
  std::size_t missions_ = 0;
  bool truncated_ = false;
};

void get_analytics(const Call& call) {
  const auto since = call.param<Time>("since");
  if (since < call.now - std::chrono::days(kMaxPeriodDays))
    fail(ErrorKind::invalid_params, "since must be within the last {} days", kMaxPeriodDays);
  call.reply(Tally(call.rows, since, call.now).json(call.caller.has("agent.read")));
}

}  // namespace

MethodRows analytics_methods() {
  return {
      {{"analytics.get", "run.read"}, get_analytics, "since"},
  };
}

}  // namespace helix::node
