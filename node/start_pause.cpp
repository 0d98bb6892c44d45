#include "node/start_pause.hpp"

#include "actors/tree/signals.hpp"
#include "node/commits.hpp"
#include "protocol/base/ids.hpp"
#include "storage/journal.hpp"
#include "storage/row_keys.hpp"

namespace helix::actors {
namespace {

struct LastRewind {
  std::string cause;
  Time at;

  HELIX_FIELDS(ENVELOPE(cause, at))
  static constexpr std::string_view kType = "journal.rewound";
};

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
    rows.put(storage::kPausedRow, cause.value_or(storage::pausing_rewind(rows).value_or("")));
    if (!cause) return;
    const LastRewind rewind{*cause, catalog.now()};
    catalog.append(draft_of(rewind));
    rows.put(storage::kLastRewindRow, to_json(rewind).text());
    rows.remove(storage::kRewindRow);
  });
  commits.wait();
}

std::size_t take_up_runs(Ledger& catalog, const std::string& by) {
  catalog.rows().remove(storage::kPausedRow);
  const std::vector<std::string> run_ids = live_run_ids(catalog.rows());
  for (const std::string& run_id : run_ids) send_signal(catalog, run_id, Signal::Kind::take_up, by);
  return run_ids.size();
}

void warn_if_due_before_rewind(Tree& tree, const std::string& run_id, Time due) {
  const auto row = tree.rows().get(storage::kLastRewindRow);
  if (!row) return;
  if (const auto rewind = from_json<LastRewind>(JsonDoc::trusted(*row)); due <= rewind.at)
    send_signal(tree, run_id, Signal::Kind::rewound, rewind.cause);
}

}  // namespace helix::actors
