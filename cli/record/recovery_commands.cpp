#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/run_text.hpp"
#include "node/record/backup.hpp"
#include "node/record/repair.hpp"
#include "storage/data_folder.hpp"

namespace helix::cli {
namespace {

int back_up(const Invocation& invocation) {
  const bool remote = invocation.has("--url");
  if (!remote && !storage::DataFolder::public_key_in(invocation.data_folder()))
    fail(ErrorKind::not_found, "there is no data in {} to back up", invocation.data_folder().string());
  const std::string given = invocation.text("DIR");
  const std::string folder = remote ? given : expand_path(given, fs::current_path()).string();
  const JsonDoc made = Client(invocation).call("node.backup", json_object("folder", folder), kLongestChore);
  invocation.print(made.json(),
                   fmt::format("Backed up {:.1f} MB to {}\nIt holds the node's keys: keep it private.",
                               made["bytes"].number() / 1e6, folder));
  return 0;
}

fs::path local_folder(const Invocation& invocation, std::string_view command) {
  if (invocation.has("--url"))
    fail(ErrorKind::invalid_params, "{} works on a data folder; run it on the server's machine", command);
  return invocation.data_folder();
}

int restore(const Invocation& invocation) {
  const fs::path data = local_folder(invocation, "restore");
  const Descriptor starting = lock_starting(data);
  const auto backup = node::restore_backup(expand_path(invocation.text("DIR"), fs::current_path()), data);
  invocation.print(merged(to_json(backup), json_object("data", data.string())),
                   fmt::format("Restored {} as it was at {}.\n{}", data.string(),
                               format_time(backup.created_at), kAfterRewind));
  return 0;
}

std::string losses_of(const node::Repair& repair) {
  std::string text = !repair.lost_writes ? "Its last writes may be lost: the mark of progress is gone.\n"
                     : *repair.lost_writes > 0
                         ? fmt::format("Its last {} writes are lost.\n", *repair.lost_writes)
                         : "No write is lost from its end.\n";
  if (repair.whole_until)
    text += fmt::format("Its newest event is of {}.\n", format_time(*repair.whole_until));
  if (!repair.lost_rows.empty()) {
    text += fmt::format(
        "In {} places of its tables, rows are missing or older than they were; --json gives their keys.\n",
        repair.lost_rows.size());
  }
  for (const node::BrokenStream& stream : repair.broken_streams) {
    text += fmt::format("{} has lost its event {} and perhaps later ones: {}.\n", stream.id,
                        stream.whole_events + 1, stream.fate);
  }
  for (const std::string& artifact : repair.lost_artifacts)
    text += fmt::format("The artifact {} is lost.\n", artifact);
  return text;
}

int repair_folder(const Invocation& invocation) {
  const fs::path data = local_folder(invocation, "repair");
  if (!storage::DataFolder::public_key_in(data) && !fs::exists(data / "journal"))
    fail(ErrorKind::not_found, "there is no data in {} to repair", data.string());
  const Descriptor starting = lock_starting(data);
  const node::Repair repair = node::repair_journal(data);
  invocation.print(
      to_json(repair),
      !repair.damage
          ? "The journal is whole, and has been left as it was."
          : fmt::format("{}.\n\nThe journal now opens. {}The damaged one is kept in {}\n{}\n{}",
                        *repair.damage, losses_of(repair), repair.kept_in,
                        repair.detached ? "This was a replica's folder, and is now a single node's. If other "
                                          "replicas are whole, empty it instead of serving it.\n"
                                        : "",
                        kAfterRewind));
  return 0;
}

}  // namespace

void add_recovery_commands(Commands& commands) {
  commands.push_back({"backup",
                      "Copy the data folder while the server goes on working",
                      {{"DIR", "A new or empty folder, on the server's machine", Parameter::Kind::required}},
                      back_up,
                      "helix backup /mnt/backups/helix-monday"});
  commands.push_back({"restore",
                      "Fill a new data folder from a backup",
                      {{"DIR", "A folder that `helix backup` wrote", Parameter::Kind::required}},
                      restore,
                      "helix restore /mnt/backups/helix-monday --data ~/helix-restored"});
  commands.push_back({"repair",
                      "Open a damaged journal as far as it is whole, and say what was lost",
                      {},
                      repair_folder,
                      "helix repair --data /var/lib/helix"});
}

}  // namespace helix::cli
