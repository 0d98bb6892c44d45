#include "actors/run/start_pause.hpp"

#include "actors/journal/commits.hpp"
#include "actors/run/control.hpp"
#include "protocol/base/ids.hpp"
#include "storage/journal.hpp"
#include "storage/rewind.hpp"

namespace helix::actors {
namespace {

const std::string kPausedRow = "meta/paused";
const std::string kLastRewindRow = "meta/last_rewind";

struct LastRewind {
  std::string cause;
  Time at;

  void fields(auto&& f) {
    f("cause", cause, kEnvelope);
    f("at", at, kEnvelope);
  }
  static constexpr std::string_view kType = "journal.rewound";
};

std::string rewind_signal_id(const std::string& run_id) { return "rewind_" + run_id; }

std::vector<std::string> live_run_ids(const storage::Reader& rows) {
  std::vector<std::string> ids;
  for (const RunState state : {RunState::running, RunState::sleeping}) {
    storage::scan<Run>(rows, {"state", std::string(name_of(state))}, [&](Run& run) {
      ids.push_back(std::move(run.id));
      return true;
    });
  }
  return ids;
}

}  // namespace

void pause_runs_at_start(Services& services, bool asked) {
  const std::optional<std::string> cause = services.journal->latest().get(storage::kRewindRow);
  if (!asked && !cause) return;
  Commits commits;
  commits.in_ledger(services, kCatalogStream, [&cause](Ledger& catalog) {
    storage::Batch& rows = catalog.rows();
    for (const std::string& run_id : live_run_ids(rows)) {
      if (cause)
        storage::put(rows, Signal{rewind_signal_id(run_id), run_id, Signal::Kind::rewound, *cause}, nullptr);
      storage::put(rows, Signal{new_id("sig"), run_id, Signal::Kind::pause, kByServerStart}, nullptr);
    }
    rows.put(kPausedRow, cause.value_or(pausing_rewind(rows).value_or("")));
    if (!cause) return;
    const LastRewind rewind{*cause, catalog.now()};
    catalog.append(draft_of(rewind));
    rows.put(kLastRewindRow, to_json(rewind).text());
    rows.remove(storage::kRewindRow);
  });
  commits.wait();
}

void hear_of_rewind(RunCore& run) {
  if (const auto signal = storage::get<Signal>(run.transaction().batch(), rewind_signal_id(run.record().id)))
    obey(run, *signal);
}

bool is_start_paused(const storage::Reader& rows) { return rows.get(kPausedRow).has_value(); }

std::optional<std::string> pausing_rewind(const storage::Reader& rows) {
  const auto cause = rows.get(kPausedRow);
  return cause == "" ? std::nullopt : cause;
}

std::size_t take_up_runs(Ledger& catalog, const std::string& by) {
  catalog.rows().remove(kPausedRow);
  const std::vector<std::string> run_ids = live_run_ids(catalog.rows());
  for (const std::string& run_id : run_ids) send_signal(catalog, run_id, Signal::Kind::take_up, by);
  return run_ids.size();
}

void warn_if_due_before_rewind(Tree& tree, const std::string& run_id, Time due) {
  const auto row = tree.rows().get(kLastRewindRow);
  if (!row) return;
  if (const auto rewind = from_json<LastRewind>(JsonDoc::trusted(*row)); due <= rewind.at)
    send_signal(tree, run_id, Signal::Kind::rewound, rewind.cause);
}

}  // namespace helix::actors
