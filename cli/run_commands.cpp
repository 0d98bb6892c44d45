#include "cli/commands.hpp"
#include "cli/run_text.hpp"
#include "cli/short_ids.hpp"
#include "cli/terminal.hpp"
#include "protocol/agent.hpp"
#include "protocol/base/text.hpp"
#include "protocol/run.hpp"

namespace helix::cli {
namespace {

constexpr std::string_view kAgentPrefix = "agt_";
constexpr std::size_t kMaxAgentsListed = 1000;

Cell state_cell(const Run& run) {
  if (run.state == RunState::error) return {state_of(run), Tone::bad};
  if (run.waiting_on == Wait::hold || run.waiting_on == Wait::pause) return {state_of(run), Tone::warning};
  // A mission that completes has not always succeeded.
  const std::string verdict = run.agent_id == kMissionAgent ? JsonDoc(run.result)["verdict"].string() : "";
  if (run.state != RunState::complete) return state_of(run);
  return {verdict.empty() ? state_of(run) : verdict,
          verdict.empty() || verdict == "verified" || verdict == "tested" ? Tone::good : Tone::warning};
}

/// What `helix run` takes for an agent.
std::string short_name(std::string_view agent_id) {
  return std::string(agent_id.substr(agent_id.starts_with(kAgentPrefix) ? kAgentPrefix.size() : 0));
}

std::vector<Json> usable_agents(Client& client) {
  auto agents = client.list("agent.list", Json::empty_object(), kMaxAgentsListed);
  std::erase_if(agents, [](const Json& json) {
    const JsonDoc agent(json);
    const std::string_view state = agent["lifecycle_state"].view();
    return !agent["parent_agent_id"].is_null() || agent["id"].view() == kMissionAgent ||
           state == "archived" || state == "cancelled";
  });
  return agents;
}

[[noreturn]] void refuse_agent(const Invocation& invocation, Client& client, const std::string& typed) {
  std::vector<std::string> names;
  // A key that may start runs cannot always list agents.
  try_result([&] {
    for (const Json& agent : usable_agents(client)) names.push_back(short_name(JsonDoc(agent)["id"].view()));
  });
  const auto meant = probably_meant(typed, {names.begin(), names.end()});
  fail(ErrorKind::invalid_params, "there is no agent \"{0}\"; {1} define it as [agents.{0}] in {2}", typed,
       meant ? fmt::format("did you mean \"{}\"? If not,", *meant) : "`helix agents` lists them, or",
       invocation.config_file().string());
}

int list_agents(const Invocation& invocation) {
  Client client(invocation, Client::Need::fresh_server);
  const auto agents = usable_agents(client);
  Rows rows{{{"AGENT", Tone::strong}, {"STATE", Tone::strong}, {"TOOLS", Tone::strong}}};
  for (const Json& json : agents) {
    const JsonDoc agent(json);
    const std::string id = short_name(agent["id"].view());
    rows.push_back(
        {{id == agent["name"].view() ? id : fmt::format("{} ({})", id, agent["name"].view()), Tone::accent},
         agent["lifecycle_state"].view(),
         fmt::format("{}", fmt::join(from_json<std::vector<std::string>>(agent["toolset"]), " "))});
  }
  invocation.print(to_json(agents),
                   agents.empty() ? fmt::format("There are no agents; define one as [agents.NAME] in {}",
                                                invocation.config_file().string())
                                  : table(rows));
  return 0;
}

int start_agent(const Invocation& invocation) {
  Client client(invocation, Client::Need::fresh_server);
  const std::string agent = invocation.text("AGENT");
  const auto created = try_result([&] {
    return client.start(
        "run.create",
        json_object("agent_id", agent.starts_with(kAgentPrefix) ? agent : std::string(kAgentPrefix) + agent,
                    "goal", invocation.text("GOAL"), "budget_usd", invocation.number("--budget-usd"),
                    "subject_ids", invocation.list("--subject")));
  });
  if (!created.ok() && created.error().kind() == ErrorKind::not_found)
    refuse_agent(invocation, client, agent);
  return show_new_run(invocation, client, created.value());
}

int list_runs(const Invocation& invocation) {
  const double limit = invocation.number("--limit").value_or(50);
  if (limit < 1) fail(ErrorKind::invalid_params, "--limit must be at least 1");
  const auto runs = Client(invocation)
                        .list("run.list", json_object("state", invocation.optional("--state")),
                              static_cast<std::size_t>(std::min(limit, 1e9)));
  Rows rows(1);
  for (const char* title : {"RUN", "AGENT", "STATE", "STARTED", "COST", "GOAL"})
    rows.front().emplace_back(title, Tone::strong);
  for (const Json& json : runs) {
    const auto run = from_json<Run>(json);
    rows.push_back({{listed_id(run.id), Tone::accent},
                    short_name(run.agent_id),
                    state_cell(run),
                    format_time(run.started_at).substr(0, 19) + 'Z',
                    fmt::format("${:.2f}", JsonDoc(json)["total_cost_usd"].number()),
                    clip(run.goal, 50)});
  }
  invocation.print(to_json(runs), runs.empty()
                                      ? "There are no runs; `helix mission` or `helix run` starts one."
                                      : table(rows));
  return 0;
}

int show_run(const Invocation& invocation) {
  Client client(invocation);
  const Json named = json_object("run_id", invocation.text("RUN"));
  const JsonDoc json = client.call("run.get", named);
  const auto run = from_json<Run>(json);
  Rows rows{{"run", {run.id, Tone::accent}},
            {"agent", run.agent_id},
            {"goal", run.goal},
            {"state", state_cell(run)},
            {"started", format_time(run.started_at)},
            {"cost", fmt::format("${:.4f}", json["total_cost_usd"].number())}};
  for (const Json& each : client.list("artifact.list", named, 200)) {
    const JsonDoc artifact(each);
    rows.push_back({"artifact", fmt::format("{} {}", artifact["id"].view(), artifact["name"].view())});
  }
  if (run.waiting_on == Wait::hold) rows.push_back({"next", "helix holds"});
  if (run.waiting_on == Wait::pause) rows.push_back({"next", "helix resume " + listed_id(run.id)});
  if (run.agent_id == kMissionAgent && json["result"]["verdict"].is_string())
    rows.push_back({"next", "helix report " + listed_id(run.id)});
  invocation.print(json.json(), table(rows).add(ending_of(run)));
  return 0;
}

int show_events(const Invocation& invocation) {
  Client client(invocation);
  const std::string run_id = invocation.text("RUN");
  const std::string last = client.call("run.get", json_object("run_id", run_id))["last_event_id"].string();
  std::vector<Json> events;
  client.follow(run_id, [&](const SeenEvent& event) {
    const JsonDoc whole = JsonDoc::trusted(event.wire);
    if (invocation.json()) events.push_back(Json::trusted(std::string(event.wire)));
    if (!invocation.json() || invocation.has("--follow")) {
      invocation.progress(Styled(whole["emitted_at"].view(), Tone::faint)
                              .add(fmt::format(" {:<18} ", event.type), tone_of(event))
                              .add(one_line(event.payload.json().text(), 400)));
    }
    return invocation.has("--follow") || whole["event_id"].view() != last;
  });
  invocation.print(to_json(events), "");
  return 0;
}

int steer(const Invocation& invocation, std::string_view method) {
  const JsonDoc run =
      Client(invocation)
          .call(method, json_object("run_id", invocation.text("RUN"), "text", invocation.optional("TEXT")));
  invocation.print(run.json(), fmt::format("{} is {}", run["id"].view(), state_of(from_json<Run>(run))));
  return 0;
}

int resume(const Invocation& invocation) {
  if (invocation.has("RUN") == invocation.has("--all"))
    fail(ErrorKind::invalid_params, "give either RUN or --all");
  if (invocation.has("RUN")) return steer(invocation, "run.continue");
  const JsonDoc answer = Client(invocation).call("node.resume");
  invocation.print(answer.json(),
                   answer["was_paused"].boolean()
                       ? fmt::format("Took up the schedules, and {} live runs.", answer["runs"].number())
                       : "The server did not start paused; `helix resume RUN` ends one run's pause.");
  return 0;
}

int save_artifact(const Invocation& invocation) {
  Client client(invocation);
  const JsonDoc artifact =
      client.call("artifact.get", json_object("artifact_id", invocation.text("ARTIFACT")));
  const std::string bytes = client.artifact_bytes(artifact["id"].view());
  const auto file = invocation.optional("-o,--output");
  if (file) write_file(*file, bytes);
  if (file || invocation.json()) {
    invocation.print(file ? artifact.json() : merged(artifact.json(), json_object("content", bytes)), "");
  } else {
    write_content(bytes, bytes);
  }
  return 0;
}

}  // namespace

void add_run_commands(Commands& commands) {
  using enum Parameter::Kind;
  const Parameter run{"RUN", "A run's id, or its start or end", required};
  commands.push_back(
      {"run",
       "Run an agent, and show it live",
       {{"AGENT", "The name of a configured agent, or an agent's id", required},
        {"GOAL", "What it should do", required},
        {"--budget-usd", "Spend at most this, if it is less than the agent's budget", optional, "N"},
        {"--subject", "The id of a person whose data it holds, for erasure; repeatable",
         Parameter::Kind::list, "ID"},
        {"--detach", "Print the run's id and leave", flag}},
       start_agent,
       "helix run analyst \"Summarise the latest filing\""});
  commands.push_back({"agents", "List the agents that can be run", {}, list_agents, "helix agents"});
  commands.push_back(
      {"runs",
       "List runs, newest first",
       {{"--state", "Only the runs in this state", optional, "running|sleeping|complete|cancelled|error"},
        {"--limit", "How many (default: 50)", optional, "N"}},
       list_runs,
       "helix runs --state sleeping --limit 10"});
  commands.push_back({"show", "Show a run and its result", {run}, show_run, "helix show 7K3M"});
  commands.push_back({"events",
                      "Show a run's events",
                      {run, {"--follow", "Go on until the run ends", flag}},
                      show_events,
                      "helix events 7K3M --follow"});
  commands.push_back({"artifact",
                      "Show or save an artifact",
                      {{"ARTIFACT", "An artifact's id, or its start or end", required},
                       {"-o,--output", "Write its exact bytes to this file", optional, "FILE"}},
                      save_artifact,
                      "helix artifact X4RD -o chart.png"});
  commands.push_back({"cancel",
                      "Cancel a run and its subagents",
                      {run},
                      [](const Invocation& each) { return steer(each, "run.cancel"); },
                      "helix cancel 7K3M"});
  commands.push_back({"pause",
                      "Pause a run after the step in flight",
                      {run},
                      [](const Invocation& each) { return steer(each, "run.pause"); },
                      "helix pause 7K3M"});
  commands.push_back({"resume",
                      "End a run's pause or sleep",
                      {{run.name, run.help},
                       {"--all", "Take up the runs and schedules of a server that started paused", flag}},
                      resume,
                      "helix resume 7K3M\nhelix resume --all"});
  commands.push_back({"say",
                      "Steer a live run",
                      {run, {"TEXT", "What the agent is told before its next step", required}},
                      [](const Invocation& each) { return steer(each, "run.say"); },
                      "helix say 7K3M \"Leave out the appendix\""});
}

}  // namespace helix::cli
