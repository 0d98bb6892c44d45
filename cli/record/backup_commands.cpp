#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/run_text.hpp"
#include "node/record/backup.hpp"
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

int restore(const Invocation& invocation) {
  if (invocation.has("--url"))
    fail(ErrorKind::invalid_params, "restore works on a data folder; run it on the server's machine");
  const fs::path data = invocation.data_folder();
  const Descriptor starting = lock_starting(data);
  const auto backup = node::restore_backup(expand_path(invocation.text("DIR"), fs::current_path()), data);
  invocation.print(merged(to_json(backup), json_object("data", data.string())),
                   fmt::format("Restored {} as it was at {}.\n{}", data.string(),
                               format_time(backup.created_at), kAfterRewind));
  return 0;
}

}  // namespace

void add_backup_commands(Commands& commands) {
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
}

}  // namespace helix::cli
