#include "node/record/methods.hpp"

#include "node/commits.hpp"
#include "node/record/backup.hpp"
#include "node/record/eraser.hpp"
#include "node/record/retention.hpp"
#include "node/start_pause.hpp"
#include "node/telemetry/log.hpp"
#include "protocol/base/text.hpp"
#include "protocol/messages/executors.hpp"

namespace helix::actors::api {

void back_up(const Call& call) {
  call.require_owner();
  call.services.eraser->between_erasures(
      [&services = call.services, folder = fs::path(call.text("folder"))] {
        Json summary = to_json(make_backup(services, folder));
        log_record(config::LogLevel::info, "backup.made", summary);
        return summary;
      },
      call.reply);
}

void resume_node(const Call& call) {
  call.require_owner();
  const auto take_up = [by = call.caller.name](Ledger& catalog) {
    const bool was_paused = storage::is_start_paused(catalog.rows());
    return json_object("was_paused", was_paused, "runs", was_paused ? take_up_runs(catalog, by) : 0);
  };
  transact(call.services, kCatalogStream, take_up, call.reply);
}

void remove_old(const Call& call) {
  call.require_owner();
  const std::string given = call.text("older_than");
  const auto age = parse_duration(given);
  if (!age)
    fail(ErrorKind::invalid_params, "the age must be a duration such as 90d, not \"{}\"",
         one_line(given, 80));
  call.services.eraser->between_erasures(
      [&services = call.services, cutoff = now() - *age,
       dry_run = call.param<std::optional<bool>>("dry_run").value_or(false)] {
        Json removed = to_json(remove_old_records(services, cutoff, dry_run));
        if (dry_run) return removed;
        log_record(config::LogLevel::info, "records.removed", removed);
        awaited(*services.executors, SweepMirrors{});
        return removed;
      },
      call.reply);
}

}  // namespace helix::actors::api
