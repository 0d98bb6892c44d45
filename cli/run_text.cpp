#include "cli/run_text.hpp"

#include "cli/live.hpp"

namespace helix::cli {

std::string state_of(const Run& run) {
  return run.waiting_on ? fmt::format("waiting on {}", name_of(*run.waiting_on))
                        : std::string(name_of(run.state));
}

std::string ending_of(const Run& run) {
  const JsonDoc result(run.result);
  if (result["verdict"].is_string())
    return fmt::format("{}: {}", result["verdict"].view(), result["reason"].view(result["summary"].view()));
  return result["final_message"].string(result["reason"].view(run.result.is_null() ? "" : run.result.text()));
}

int show_new_run(const Invocation& invocation, Client& client, const JsonDoc& created) {
  const std::string run_id = created["id"].string();
  const auto print = [&](const JsonDoc& run, const Styled& text) {
    invocation.print(merged(run.json(), json_object("run_id", run_id)), text);
  };
  if (invocation.has("--detach")) {
    print(created, run_id);
    return 0;
  }
  invocation.progress({"- started " + run_id, Tone::faint});
  AgentView view(invocation);
  const JsonDoc ended = client.watch(run_id, [&](const SeenEvent& event) { view.show(event); });
  const auto run = from_json<Run>(ended);
  const bool complete = run.state == RunState::complete;
  print(ended, complete && !view.has_shown(ending_of(run)) ? ending_of(run) : "");
  if (!complete) complain(fmt::format("the run ended as {}: {}", name_of(run.state), ending_of(run)));
  return complete ? 0 : 1;
}

}  // namespace helix::cli
