#include "cli/commands.hpp"
#include "cli/run_text.hpp"
#include "protocol/base/text.hpp"
#include "protocol/run.hpp"

namespace helix::cli {
namespace {

int start_agent(const Invocation& invocation) {
  Client client(invocation, Client::Need::fresh_server);
  const std::string agent = invocation.text("AGENT");
  const auto created = attempt([&] {
    return client.call("run.create",
                       json_object("agent_id", agent.starts_with("agt_") ? agent : "agt_" + agent, "goal",
                                   invocation.text("GOAL"), "budget_usd", invocation.number("--budget-usd")));
  });
  if (!created.ok() && created.error().code() == Code::not_found) {
    fail(Code::invalid_params, "there is no agent \"{0}\": define it as [agents.{0}] in {1}", agent,
         invocation.config_file().string());
  }
  return show_new_run(invocation, client, created.value());
}

int list_runs(const Invocation& invocation) {
  const double limit = invocation.number("--limit").value_or(50);
  if (limit < 1) fail(Code::invalid_params, "--limit must be at least 1");
  const auto runs = Client(invocation)
                        .list("run.list", json_object("state", invocation.optional("--state")),
                              static_cast<std::size_t>(std::min(limit, 1e9)));
  std::vector<std::vector<std::string>> rows{{"RUN", "AGENT", "STATE", "STARTED", "COST", "GOAL"}};
  for (const Json& json : runs) {
    const auto run = from_json<Run>(json);
    rows.push_back({run.id, run.agent_id, state_of(run), format_time(run.started_at).substr(0, 19) + 'Z',
                    fmt::format("${:.2f}", run.cost_usd), clip(run.goal, 50)});
  }
  invocation.print(to_json(runs), runs.empty() ? "There are no runs." : columns(rows));
  return 0;
}

int show_run(const Invocation& invocation) {
  Client client(invocation);
  const Json named = json_object("run_id", invocation.text("RUN"));
  const JsonDoc json = client.call("run.get", named);
  const auto run = from_json<Run>(json);
  std::vector<std::vector<std::string>> rows{{"run", run.id},
                                             {"agent", run.agent_id},
                                             {"goal", run.goal},
                                             {"state", state_of(run)},
                                             {"started", format_time(run.started_at)},
                                             {"cost", fmt::format("${:.4f}", run.cost_usd)}};
  for (const Json& each : client.list("artifact.list", named, 200)) {
    const JsonDoc artifact(each);
    rows.push_back({"artifact", fmt::format("{} {}", artifact["id"].view(), artifact["name"].view())});
  }
  invocation.print(json.json(), columns(rows) + ending_of(run));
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
      invocation.progress(fmt::format("{} {:<18} {}", whole["emitted_at"].view(), event.type,
                                      one_line(event.payload.json().text(), 400)));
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

int save_artifact(const Invocation& invocation) {
  Client client(invocation);
  const JsonDoc artifact =
      client.call("artifact.get", json_object("artifact_id", invocation.text("ARTIFACT")));
  const std::string bytes = client.artifact_bytes(artifact["id"].view());
  const auto file = invocation.optional("-o,--output");
  if (file) write_file(*file, bytes);
  invocation.print(file ? artifact.json() : merged(artifact.json(), json_object("content", bytes)),
                   file ? "" : bytes);
  return 0;
}

}  // namespace

void add_run_commands(Commands& commands) {
  using enum Parameter::Kind;
  const Parameter run{"RUN", "A run's id", required};
  commands.push_back({"run",
                      "Run an agent, and show it live",
                      {{"AGENT", "The name of a configured agent, or an agent's id", required},
                       {"GOAL", "What it should do", required},
                       {"--budget-usd", "Spend at most this, if it is less than the agent's budget"},
                       {"--detach", "Print the run's id and leave", flag}},
                      start_agent,
                      "helix run analyst \"Summarise the latest filing\""});
  commands.push_back({"runs",
                      "List runs, newest first",
                      {{"--state", "Only running, sleeping, complete, cancelled or error"},
                       {"--limit", "How many (default: 50)"}},
                      list_runs});
  commands.push_back({"show", "Show a run and its result", {run}, show_run});
  commands.push_back(
      {"events", "Show a run's events", {run, {"--follow", "Go on until the run ends", flag}}, show_events});
  commands.push_back(
      {"artifact",
       "Show or save an artifact",
       {{"ARTIFACT", "An artifact's id", required}, {"-o,--output", "Write its exact bytes to this file"}},
       save_artifact});
  commands.push_back({"cancel", "Cancel a run and its subagents", {run}, [](const Invocation& each) {
                        return steer(each, "run.cancel");
                      }});
  commands.push_back({"pause", "Pause a run after the step in flight", {run}, [](const Invocation& each) {
                        return steer(each, "run.pause");
                      }});
  commands.push_back({"resume", "End a run's pause or sleep", {run}, [](const Invocation& each) {
                        return steer(each, "run.continue");
                      }});
  commands.push_back({"say",
                      "Steer a live run",
                      {run, {"TEXT", "What the agent is told before its next step", required}},
                      [](const Invocation& each) { return steer(each, "run.say"); },
                      "helix say RUN \"Leave out the appendix\""});
}

}  // namespace helix::cli
