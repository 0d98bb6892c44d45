#include "actors/mission/mission.hpp"
#include "actors/mission/prompts.hpp"
#include "actors/mission/strategies/strategy.hpp"
#include "actors/mission/verdict.hpp"
#include "actors/run/budget.hpp"
#include "protocol/base/crypto.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors {
namespace {

void survey(Mission& mission) {
  SurveyJob job;
  if (const auto& from = mission.state().inputs.from) {
    const auto run = storage::require<Run>(mission.run().transaction().batch(), *from);
    const MissionResult earlier = ended_mission(run);
    mission.run().touch(run.subject_ids);
    mission.run().touch(run.touched_subject_ids);
    job.earlier = {.root = earlier.repo,
                   .base = earlier.base,
                   .base_branch = earlier.base_branch,
                   .origin = earlier.origin,
                   .start = *earlier.commit,
                   .earlier_goal = run.goal,
                   .earlier_tests = earlier.fixed_tests,
                   .mirror = state_of(mission.run().transaction().batch(), run).survey.value().mirror};
    for (const std::string& check : from_json<MissionInputs>(run.metadata).checks) {
      std::erase(job.earlier->earlier_tests, check);
    }
  }
  mission.start_job(kOwnLane, job,
                    [&mission](Result<MissionSurveyed> found) { mission.run().emit(found.value()); });
}

void find_ties(Mission& mission) {
  mission.start_job(kOwnLane, FindTiesJob{},
                    [&mission](Result<MissionTies> ties) { mission.run().emit(ties.value()); });
}

std::uint32_t seed_of(std::string_view run_id) {
  constexpr std::size_t kHexDigits = 7;
  return static_cast<std::uint32_t>(std::stoul(to_hex(sha256(run_id)).substr(0, kHexDigits), nullptr, 16));
}

/// Leaves out the strategies that cannot run, and picks the planner among the rest.
void staff(MissionPreflight& preflight, const config::MissionSettings& settings, Models& models) {
  for (const NamedStrategy& strategy : preflight.strategies) {
    if (!strategy.is_model()) continue;
    const auto found = try_result([&] { models.get(Runner{strategy.provider, strategy.model}); });
    if (!found.ok()) preflight.unavailable.push_back({strategy.name, found.error().what()});
  }
  for (const Unavailable& lacking : preflight.unavailable) {
    std::erase_if(preflight.strategies,
                  [&](const NamedStrategy& each) { return each.name == lacking.strategy; });
  }
  if (preflight.strategies.empty()) {
    const Unavailable& first = preflight.unavailable.front();
    fail(ErrorKind::invalid_params, "no strategy can run; {}: {}", first.strategy, first.reason);
  }
  const auto first_model = std::ranges::find_if(preflight.strategies, &NamedStrategy::is_model);
  if (first_model != preflight.strategies.end())
    preflight.planner = {first_model->provider, first_model->model};
  if (settings.planner) preflight.planner = {settings.planner};
  if (settings.bidder) preflight.bidder = {settings.bidder};
  for (const auto& runner : {preflight.planner, preflight.bidder}) {
    if (runner) models.get(runner);
  }
}

void preflight(Mission& mission) {
  const MissionState& state = mission.state();
  if (state.inputs.publish) mission.forge(true);
  const auto config = mission.run().transaction().config();
  const config::MissionSettings& settings = config->mission;
  MissionPreflight checked{
      .strategies = state.inputs.change ? std::vector<NamedStrategy>() : strategies_of(*config),
      .sandboxed = !state.inputs.no_sandbox,
      .value_usd = settings.value_usd,
      .budget_usd = account_of(mission.run().transaction().batch(), mission.run().record()).limit_usd,
      .max_attempts = settings.max_attempts,
      .max_parallel = settings.max_parallel,
      .seed = settings.seed.value_or(seed_of(state.run_id))};
  const PreflightJob job{checked.strategies};
  mission.start_job(kOwnLane, job,
                    [&mission, checked, settings](Result<std::vector<Unavailable>> lacking) mutable {
                      checked.unavailable = closed_strategies(checked.strategies, mission.state().inputs.key);
                      std::ranges::move(lacking.value(), std::back_inserter(checked.unavailable));
                      if (!mission.state().inputs.change) staff(checked, settings, mission.models());
                      mission.run().emit(checked);
                    });
}

void read_issue(Mission& mission) {
  const std::int64_t number = *mission.state().inputs.issue;
  mission.ask_forge<clients::Issue>(
      [number](clients::Forge& forge, auto done) { forge.read_issue(number, done); },
      [&mission, number](Result<clients::Issue> issue) {
        mission.run().emit(IssueRead{number, one_line(issue.value().title), issue_text(issue.value())});
      });
}

/// Why there is no target, and how to give one.
std::string lack_of_targets(const MissionState& state) {
  if (!state.inputs.must_pass.empty() || !state.inputs.checks.empty())
    return state.targets.notes.front() + "; --must-pass and --check take what fails now";
  if (state.baseline->state == workspace::BaselineState::no_tests)
    return "no tests were found; if there are some, give their command with --test";
  return state.baseline->flaky.empty() ? "no test fails" : state.targets.notes.front();
}

void require_something_to_do(const MissionState& state) {
  if (state.baseline->state == workspace::BaselineState::cannot_run) {
    fail(ErrorKind::invalid_params, "the tests cannot run, so nothing was spent: {}{}",
         state.baseline->reason,
         state.inputs.key ? "; a key's mission has the grants in [repos] only if their `keys` name it" : "");
  }
  if (!state.targets.empty() || state.inputs.change) return;
  const std::string found = lack_of_targets(state);
  const auto& strategies = state.preflight->strategies;
  if (std::ranges::all_of(strategies, [](const NamedStrategy& each) { return each.search.has_value(); })) {
    fail(ErrorKind::invalid_params,
         "{}. With no model, Helix can only repair failing tests; set ANTHROPIC_API_KEY, OPENAI_API_KEY or "
         "GEMINI_API_KEY, or run `helix init` to configure a model or a coding CLI",
         found);
  }
  if (state.goal == kFailingTestsGoal && !state.issue) {
    fail(ErrorKind::invalid_params,
         "{}. With nothing to repair, the mission needs a goal: helix mission \"GOAL\"", found);
  }
}

void measure_baseline(Mission& mission) {
  const MissionState& state = mission.state();
  const auto then = [&mission](Result<Measured> measured) {
    if (!measured.ok() && mission.is_late())
      fail(ErrorKind::ceiling_exceeded, "the deadline passed during the baseline");
    mission.run().emit(MissionBaseline{measured.value().baseline, measured.value().targets});
    require_something_to_do(mission.state());
  };
  const BaselineJob job = state.inputs.change
                              ? check_targets(state)
                              : BaselineJob{state.head, state.inputs.must_pass, state.inputs.checks};
  mission.start_job(kOwnLane, job, then, mission.time_left());
}

}  // namespace

bool step_opening(Mission& mission) {
  const MissionState& state = mission.state();
  if (!state.survey) {
    survey(mission);
  } else if (mission.is_in_cluster() && !state.ties && !state.preflight) {
    find_ties(mission);
  } else if (!state.preflight) {
    preflight(mission);
  } else if (state.inputs.issue && !state.issue) {
    read_issue(mission);
  } else if (!state.baseline) {
    measure_baseline(mission);
  } else {
    return false;
  }
  return true;
}

}  // namespace helix::actors
