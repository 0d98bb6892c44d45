#include "actors/tree/signals.hpp"

namespace helix::actors {

void send_signal(Tree& tree, const std::string& run_id, Signal::Kind kind, std::string detail) {
  const Signal signal{tree.new_id("sig"), run_id, kind, std::move(detail)};
  storage::put(tree.rows(), signal, nullptr);
  tree.transaction().tell_run(run_id, ObeySignals{{signal}});
}

void signal_live_runs(Tree& tree, const std::string& agent_id, Signal::Kind kind, const std::string& detail) {
  for (const Run& run : storage::select<Run>(tree.rows(), {"live", agent_id}))
    send_signal(tree, run.id, kind, detail);
}

void signal_descendants(Tree& tree, const std::string& run_id, Signal::Kind kind, const std::string& detail) {
  for (const Run& run : storage::select<Run>(tree.rows(), {"ancestor", run_id})) {
    if (run.is_live()) send_signal(tree, run.id, kind, detail);
  }
}

void recover_runs(const storage::Reader& rows, const Runs& runs) {
  const auto running = storage::select<Run>(rows, {"state", "running", true});
  // A run hears all its signals in its first turn, so that one that was cancelled takes no further step.
  std::map<std::string, std::vector<Signal>> signals;
  for (Signal& signal : storage::select<Signal>(rows, {.oldest_first = true})) {
    signals[signal.run_id].push_back(std::move(signal));
  }
  for (const Run& run : running) signals.try_emplace(run.id);
  for (auto& [run_id, left] : signals) runs.send(ToRun{run_id, ObeySignals{std::move(left)}});
  runs.send(ExpectDue{});
}

}  // namespace helix::actors
