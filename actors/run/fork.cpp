#include "actors/run/commands.hpp"

#include "actors/run/budget.hpp"
#include "actors/tree/audience.hpp"
#include "actors/tree/runs.hpp"
#include "protocol/base/text.hpp"
#include "protocol/events/agent.hpp"
#include "storage/streams.hpp"

namespace helix::actors {
namespace {

/// The copies are one commit, and so are in memory together.
constexpr std::size_t kMaxForkBytes = 128 << 20;

/// Whether the event only winds a run up. A fork that copied it would have nothing left to do.
bool winds_up(const ForkRun::Copy& event) {
  if (event.type == RunEnded::kType || event.type == Fault::kType || event.type == BudgetSettled::kType)
    return true;
  if (event.type != CycleEnded::kType) return false;
  const std::string outcome = from_json<CycleEnded>(event.envelope).outcome;
  return outcome == "completed" || outcome == "stopped_mid_cycle";
}

Json inherited(const Json& envelope, const std::string& fork_id) {
  JsonWriter out;
  out.begin_object();
  const JsonDoc members(envelope);
  for (const auto& [name, value] : members.members()) {
    if (name == "run_id") {
      write_members(out, name, fork_id);
    } else if (name != "inherited") {
      write_members(out, name, value);
    }
  }
  write_members(out, "inherited", true);
  out.end_object();
  return out.take();
}

/// An erasure blanks all of a run, so the first event tells.
void require_whole(const storage::Reader& rows, const std::string& run_id) {
  bool whole = false;
  storage::read_events(rows, run_id, 0, [&](const storage::SealedEvent& first) {
    whole = !first.erased;
    return false;
  });
  if (!whole) fail(ErrorKind::lifecycle_conflict, "{} cannot be forked: its content was erased", run_id);
}

}  // namespace

ForkRun plan_fork(const storage::Reader& rows, const Run& source, const std::string& at,
                  const std::string& fork_id) {
  if (source.root_agent_id == kMissionAgent) {
    fail(
        ErrorKind::lifecycle_conflict,
        "{} cannot be forked: {} depends on worktrees that its events do not hold; `helix mission --from {}` "
        "goes on from the result",
        source.id, source.agent_id == kMissionAgent ? "a mission" : "a mission's sub-run",
        source.top_run_id());
  }
  require_whole(rows, source.id);
  const std::uint64_t last = event_seq(source.id, at).value_or(0);
  if (last == 0 || last > storage::read_head(rows, source.id).seq)
    fail(ErrorKind::invalid_params, "\"{}\" is not an event of {}", one_line(at, 80), source.id);

  ForkRun plan{.forked = {source.id, at}};
  std::vector<std::string>& children = plan.forked.left_children;
  std::size_t bytes = 0;
  storage::read_events(rows, source.id, 0, [&](const storage::SealedEvent& sealed) {
    bytes += sealed.wire.size();
    if (bytes > kMaxForkBytes)
      fail(ErrorKind::ceiling_exceeded, "a fork copies at most {} MiB of events", kMaxForkBytes >> 20);
    const Event event = sealed.event();
    if (auto started = event.as<RunStarted>()) plan.started = std::move(*started);
    if (const auto spawned = event.as<SubagentSpawned>()) children.push_back(spawned->child_agent_id);
    if (const auto ended = event.as<SubagentEnded>()) std::erase(children, ended->child_agent_id);
    if (event.type() == RunForked::kType) children.clear();
    plan.copies.push_back(
        {std::string(event.type()), inherited(sealed.envelope(), fork_id), sealed.content(), event.time()});
    return sealed.seq < last && event.type() != RunEnded::kType;
  });
  while (winds_up(plan.copies.back())) plan.copies.pop_back();
  plan.started.run_id = fork_id;
  return plan;
}

Run start_fork(Tree& tree, const Run& source, ForkRun& plan) {
  require_whole(tree.rows(), source.id);
  const auto agent = storage::require<Agent>(tree.rows(), source.agent_id);
  if (agent.is_retired()) {
    fail(ErrorKind::lifecycle_conflict, "{} cannot be forked: its agent {} is {}", source.id, agent.id,
         name_of(agent.lifecycle_state));
  }
  RunStarted& started = plan.started;
  started.ancestor_run_ids.clear();
  started.started_by = plan.forked.by;
  started.forked_from = source.id;
  started.budget_usd = std::min(budget_of(tree, agent), account_of(tree.rows(), source).limit_usd);
  // The source's tags as they are now, since an erasure may have taken one off.
  started.subject_ids = source.subject_ids;
  started.touched_subject_ids = united(std::move(started.touched_subject_ids), agent.subject_ids);
  std::erase_if(started.touched_subject_ids,
                [&](const std::string& id) { return std::ranges::count(source.subject_ids, id) > 0; });
  const Draft first = draft_of(started);
  plan.copies.front().envelope = inherited(first.envelope, started.run_id);
  plan.copies.front().content = first.content;

  RunLog log(started.run_id);
  for (ForkRun::Copy& copy : plan.copies)
    log.inherit(tree.rows(), {copy.type, std::move(copy.envelope), std::move(copy.content)}, copy.time);
  const auto emit = [&](const auto& payload) { log.append(tree.transaction(), draft_of(payload)); };
  emit(plan.forked);
  // Going back must not undo a rule or a ceiling that the agent has since been given.
  if (to_json<Definition>(agent) != to_json(log.definition())) emit(RunRedefined{agent});
  if (plan.text) emit(RunSaid{plan.forked.by, *plan.text});
  if (plan.text && log.waiting()) emit(RunWoken{"say"});
  return launch_run(tree, log);
}

}  // namespace helix::actors
