#include "actors/run/commands.hpp"
#include "actors/tree/signals.hpp"
#include "node/api/methods.hpp"
#include "protocol/base/steps.hpp"
#include "protocol/base/text.hpp"
#include "storage/paging.hpp"
#include "storage/streams.hpp"

namespace helix::node {
namespace {

void tell_run(const Call& call, const Runs& runs, RunCommand command) {
  runs.send(ToRun{call.named<Run>("run_id").id, std::move(command)}, call.reply);
}

void check_said(std::string_view text) {
  constexpr std::size_t kMaxSaidBytes = 100'000;
  if (trim(text).empty() || text.size() > kMaxSaidBytes)
    fail(ErrorKind::invalid_params, "text must have 1 to {} bytes", kMaxSaidBytes);
}

bool mentions(const Run& run, std::string_view words) {
  return words.empty() ||
         has_words(fmt::format("{} {} {} {}", run.id, run.agent_id, run.goal, run.result.text()), words);
}

/// The page of records that `keep` accepts, from whichever query gives it soonest. Each query must cover
/// them all. With none, the whole table is read.
template <class T>
storage::Page<T> filtered_page(const Call& call, const std::vector<storage::Query>& queries,
                               const std::function<bool(const T&)>& keep) {
  const auto request = from_json<storage::PageRequest>(call.params);
  const auto page_of = [&](const storage::Query& query) {
    return storage::read_page<T>(call.rows, query, request, keep);
  };
  if (queries.size() < 2) return page_of(queries.empty() ? storage::Query{} : queries.front());
  for (std::size_t most = storage::kMaxPageSize + 2;; most *= 4) {
    for (storage::Query query : queries) {
      query.after = request.cursor;
      std::size_t seen = 0;
      int kept = 0;
      storage::scan<T>(call.rows, query, [&](const T& record) {
        kept += keep(record) ? 1 : 0;
        return ++seen < most && kept <= std::min(request.limit, storage::kMaxPageSize);
      });
      if (seen < most) return page_of(query);
    }
  }
}

void create_run(const Call& call, const config::Settings& settings, Cluster* cluster, const Trees& trees) {
  auto request = from_json<RunRequest>(call.params);
  const std::string root = storage::require<Agent>(call.rows, request.agent_id).root_agent_id;
  const Done<RunRequest> start =
      and_then(call.reply, [&trees, root, by = call.caller.name, reply = call.reply](RunRequest admitted) {
        trees.send(ToTree{root, StartRun{std::move(admitted), by}}, reply);
      });
  request.agent_id == kMissionAgent ? admit_mission(call, settings, cluster, std::move(request), start)
                                    : start(std::move(request));
}

/// A top run's total includes what its descendants have spent.
Json with_total_cost(const storage::Reader& rows, const Run& run) {
  const auto account = run.ancestor_run_ids.empty() ? storage::get<Account>(rows, run.id) : std::nullopt;
  return merged(to_json(run), json_object("total_cost_usd", account ? account->spent_usd : run.cost_usd));
}

void get_run(const Call& call) {
  const auto run = call.named<Run>("run_id");
  call.reply(
      merged(with_total_cost(call.rows, run),
             json_object("last_event_id", event_id(run.id, storage::read_head(call.rows, run.id).seq))));
}

void list_runs(const Call& call) {
  const auto state = call.param<std::optional<RunState>>("state");
  const auto agent_id = call.optional_text("agent_id");
  const bool live = state == RunState::running || state == RunState::sleeping;
  std::vector<storage::Query> queries;
  if (agent_id) queries.push_back({live ? "live" : "agent", call.named<Agent>("agent_id").id});
  if (state) queries.push_back({"state", std::string(name_of(*state))});
  const bool top_only = call.flag("top_only");
  const std::string words = call.optional_text("query").value_or("");
  const auto page = filtered_page<Run>(call, queries, [&](const Run& run) {
    return state.value_or(run.state) == run.state && agent_id.value_or(run.agent_id) == run.agent_id &&
           (!top_only || run.ancestor_run_ids.empty()) && mentions(run, words);
  });
  storage::Page<Json> listed{.next_cursor = page.next_cursor};
  for (const Run& run : page.items) listed.items.push_back(with_total_cost(call.rows, run));
  call.reply(listed.json("runs"));
}

void cancel(const Call& call, const Runs& runs) {
  tell_run(call, runs, CancelRun{std::string(kStoppedByUser)});
}

void resume(const Call& call, const Runs& runs) { tell_run(call, runs, ContinueRun{call.caller.name}); }

void pause(const Call& call, const Runs& runs) { tell_run(call, runs, PauseRun{call.caller.name}); }

void say(const Call& call, const config::Settings& settings, Cluster* cluster, const Runs& runs) {
  std::string text = call.text("text");
  check_said(text);
  admit_steering(call, settings, cluster, call.named<Run>("run_id"));
  tell_run(call, runs, SayToRun{call.caller.name, std::move(text)});
}

void fork_run(const Call& call, IdSource& ids, const Runs& runs) {
  call.caller.require("run.read");  // the answer shows the source's goal and inputs
  const auto source = call.named<Run>("run_id");
  const auto text = call.optional_text("text");
  if (text) check_said(*text);
  ForkRun plan = plan_fork(call.rows, source, call.text("event_id"), ids.next("run"));
  plan.forked.by = call.caller.name;
  plan.text = text;
  runs.send(ToRun{source.id, std::move(plan)}, call.reply);
}

void list_holds(const Call& call) {
  const auto state = call.param<std::optional<HoldState>>("state");
  const auto run_id = call.optional_text("run_id");
  const auto reviewer = call.optional_text("reviewer");
  std::vector<storage::Query> queries;
  if (run_id) queries.push_back({"run", *run_id});
  if (state) queries.push_back({"state", std::string(name_of(*state))});
  if (reviewer) queries.push_back({"reviewer", call.rows.blind(*reviewer)});
  const auto page = filtered_page<Hold>(call, queries, [&](const Hold& hold) {
    return run_id.value_or(hold.run_id) == hold.run_id && state.value_or(hold.state) == hold.state &&
           reviewer.value_or(hold.reviewer) == hold.reviewer;
  });
  call.reply(page.json("holds"));
}

void get_hold(const Call& call) { call.reply(to_json(call.named<Hold>("hold_id"))); }

void decide_hold(const Call& call, const Reviews& reviews) {
  reviews.send(ReviewHold{call.caller.name, from_json<HoldAnswer>(call.params)}, call.reply);
}

void get_artifact(const Call& call) { call.reply(to_json(call.named<Artifact>("artifact_id"))); }

void list_artifacts(const Call& call) {
  const auto run_id = call.optional_text("run_id");
  const auto agent_id = call.optional_text("agent_id");
  const auto subject = call.optional_text("subject_id");
  storage::Query query;
  if (agent_id) query = {"agent", *agent_id};
  if (subject) query = {"subject", call.rows.blind(*subject)};
  if (run_id) query = {"run", *run_id};
  const auto page = storage::read_page<Artifact>(
      call.rows, query, from_json<storage::PageRequest>(call.params), [&](const Artifact& artifact) {
        return agent_id.value_or(artifact.created_by.agent_id) == artifact.created_by.agent_id &&
               (!subject || std::ranges::count(artifact.subject_ids, *subject) > 0);
      });
  call.reply(page.json("artifacts"));
}

void remove_artifact(const Call& call, const Trees& trees) {
  const auto artifact = call.named<Artifact>("artifact_id");
  trees.send(ToTree{artifact.tree_root_id, DeleteArtifact{artifact.id}}, call.reply);
}

}  // namespace

MethodRows run_methods(const config::Settings& settings, Cluster* cluster, IdSource& ids, const Trees& trees,
                       const Runs& runs, const Reviews& reviews) {
  return {
      {{"run.create", "run.create"},
       given(create_run, settings, cluster, trees),
       "agent_id goal inputs subject_ids idempotency_key budget_usd",
       Extras::allowed,
       "run.read"},
      {{"run.get", "run.read"}, get_run, "run_id", Extras::allowed},
      {{"run.list", "run.read"}, list_runs, "agent_id state query top_only cursor limit", Extras::allowed},
      {{"run.cancel", "run.cancel"}, given(cancel, runs), "run_id", Extras::allowed, "run.read"},
      {{"run.continue", "run.create"}, given(resume, runs), "run_id", Extras::allowed, "run.read"},
      {{"run.pause", "run.create"}, given(pause, runs), "run_id", Extras::refused, "run.read"},
      {{"run.say", "run.create"},
       given(say, settings, cluster, runs),
       "run_id text",
       Extras::refused,
       "run.read"},
      {{"run.fork", "run.create"},
       given(fork_run, ids, runs),
       "run_id event_id text",
       Extras::refused,
       "",
       Pace::may_block},
      {{"hold.list", "run.read"}, list_holds, "state run_id reviewer cursor limit"},
      {{"hold.get", "run.read"}, get_hold, "hold_id"},
      {{"hold.decide", "hold.decide"},
       given(decide_hold, reviews),
       "hold_id decision args comment release",
       Extras::refused,
       "run.read",
       Pace::only_forwards},
      {{"artifact.get", "run.read"}, get_artifact, "artifact_id", Extras::allowed},
      {{"artifact.list", "run.read"},
       list_artifacts,
       "run_id agent_id subject_id cursor limit",
       Extras::allowed},
      {{"artifact.delete", "run.create"}, given(remove_artifact, trees), "artifact_id", Extras::allowed},
  };
}

}  // namespace helix::node
