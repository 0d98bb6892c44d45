#include <fcntl.h>
#include <unistd.h>

#include <fstream>

#include "cli/commands.hpp"
#include "cli/mission/narrator.hpp"
#include "cli/run_text.hpp"
#include "node/record/replay.hpp"
#include "protocol/base/file.hpp"
#include "protocol/base/text.hpp"
#include "storage/data_folder.hpp"
#include "storage/record/export_reader.hpp"

namespace helix::cli {
namespace {

using storage::ExportSummary;

int fork_run(const Invocation& invocation) {
  Client client(invocation, Client::Need::fresh_server);
  const std::string run_id = invocation.text("RUN");
  std::string at = invocation.text("--at");
  if (!at.empty() && at.size() <= 10 && at.find_first_not_of("0123456789") == std::string::npos)
    at = event_id(run_id, std::stoull(at));
  const JsonDoc fork = client.start(
      "run.fork", json_object("run_id", run_id, "event_id", at, "text", invocation.optional("--say")));
  if (invocation.has("--follow")) return show_new_run(invocation, client, fork);
  invocation.print(fork.json(), fork["id"].view());
  return 0;
}

std::string contents_of(const ExportSummary& summary) {
  std::string text =
      fmt::format("runs: {}, events: {}, artifacts: {}", summary.runs, summary.events, summary.artifacts);
  if (summary.erased_events > 0) text += fmt::format(", events lawfully erased: {}", summary.erased_events);
  if (!summary.gone.empty()) text += fmt::format(", deleted runs and artifacts: {}", summary.gone.size());
  return text + (summary.ended ? "" : "; work was still under way");
}

int export_run(const Invocation& invocation) {
  const fs::path file = expand_path(invocation.text("-o,--output"), fs::current_path());
  if (fs::exists(file) && !fs::is_regular_file(file))
    fail(ErrorKind::invalid_params, "{} is not a regular file", file.string());
  Client client(invocation);
  // It is checked as it arrives, and takes its name only when it is whole.
  const TempDir scratch(file.parent_path());
  const fs::path draft = scratch.path() / "export";
  const Descriptor created = Descriptor::open(draft, O_WRONLY | O_CREAT);
  std::ofstream out(draft, std::ios::binary);
  storage::ExportReader reader;
  client.fetch_export(invocation.text("RUN"), [&](std::string_view bytes) {
    reader.feed(bytes);
    out << bytes;
  });
  const auto summary = try_result([&] { return reader.finish(); });
  if (!summary.ok())
    fail(ErrorKind::internal, "the server did not finish the export: {}", summary.error().what());
  if (!out.flush() || ::fsync(created.get()) != 0)
    fail(ErrorKind::internal, "cannot write {}: {}", file.string(), std::generic_category().message(errno));
  fs::rename(draft, file);
  invocation.print(merged(to_json(summary.value()), json_object("file", file.string())),
                   fmt::format("Wrote {} ({}).\nIts signer's public key is {}", file.string(),
                               contents_of(summary.value()), summary.value().public_key));
  return 0;
}

ExportSummary read_export_file(const Invocation& invocation, storage::ExportVisitor visit = {}) {
  storage::ExportReader reader(std::move(visit));
  read_pieces(invocation.text("FILE"), [&](std::string_view bytes) { reader.feed(bytes); });
  return reader.finish();
}

/// Anyone can sign a forgery with a key of their own, so the key in the file proves nothing by itself.
void check_signer(const Invocation& invocation, const ExportSummary& summary) {
  const std::string signer = one_line(summary.public_key, 80);
  if (const auto key = invocation.optional("--key")) {
    if (trim(*key) != summary.public_key)
      fail(ErrorKind::authz_denied, "it is signed by {}, not by --key", signer);
  } else if (storage::DataFolder::public_key_in(invocation.data_folder()) != summary.public_key) {
    fail(ErrorKind::authz_denied,
         "it is signed by {}, which is not this data folder's key; name a key that you trust with --key",
         signer);
  }
}

int verify(const Invocation& invocation) {
  const auto checked = try_result([&] {
    ExportSummary summary = read_export_file(invocation);
    check_signer(invocation, summary);
    return summary;
  });
  if (!checked.ok()) {
    invocation.print(json_object("ok", false, "reason", checked.error().what()), "");
    complain(fmt::format("{} does not verify: {}", invocation.text("FILE"), checked.error().what()));
    return 1;
  }
  const ExportSummary& summary = checked.value();
  invocation.print(merged(json_object("ok", true), to_json(summary)),
                   fmt::format("Verified: {} as it was at {} ({}).", summary.run_id,
                               format_time(summary.exported_at), contents_of(summary)));
  return 0;
}

std::string replayed_line(const storage::SealedEvent& sealed) {
  const Event event = sealed.event();
  const JsonView payload = event.payload();
  if (sealed.seq == 1) {
    return fmt::format("= {} of {}, {}: {}", one_line(payload["run_id"].view()),
                       one_line(payload["agent_id"].view()), format_time(event.time()),
                       one_line(payload["goal"].view("(erased)"), 400));
  }
  if (sealed.erased) return fmt::format("- {} {} (erased)", event.type(), one_line(sealed.envelope().text()));
  // The hint on how to decide is of no use here.
  if (event.type() == HoldQueued::kType) return "? held for " + one_line(payload["reviewer"].view());
  if (std::string told = narrate_mission_event(event.type(), payload); !told.empty()) return told;
  return event_line({event.type(), payload, event.wire()});
}

int replay(const Invocation& invocation) {
  node::Replay fold;
  std::string story;
  const auto read = try_result([&] {
    return read_export_file(invocation, [&](const std::string& run_id, const storage::SealedEvent& event) {
      fold.apply(run_id, event);
      if (invocation.json()) return;
      const std::string line = replayed_line(event);
      story += line + (line.empty() || line.ends_with('\n') ? "" : "\n");
    });
  });
  if (!read.ok())
    fail(ErrorKind::parse_error, "cannot replay {}: {}", invocation.text("FILE"), read.error().what());
  const auto trusted = try_result([&] { check_signer(invocation, read.value()); });
  if (!trusted.ok() && invocation.has("--key")) throw Error(trusted.error());
  if (!trusted.ok()) complain(fmt::format("the file is consistent, but {}", trusted.error().what()));

  const auto outcomes = std::move(fold).finish();
  std::vector<Json> children;
  for (const auto& child : std::span(outcomes).subspan(1)) children.push_back(child.json());
  const Run& run = outcomes.front().run;
  const bool judged = run.agent_id == kMissionAgent && JsonDoc(run.result)["verdict"].exists();
  invocation.print(
      merged(outcomes.front().json(), json_object("children", children, "trusted", trusted.ok())),
      fmt::format("{}= {} is {}\n{}", story, run.id, state_of(run),
                  judged ? narrate_mission_result(from_json<MissionResult>(run.result)) : ending_of(run)));
  return 0;
}

}  // namespace

void add_record_commands(Commands& commands) {
  using enum Parameter::Kind;
  const Parameter run{"RUN", "A run's id, or its start or end", required};
  const Parameter file{"FILE", "A file that `helix export` wrote", required};
  const Parameter key{"--key", "The public key that must have signed it (default: the data folder's)",
                      optional, "KEY"};
  commands.push_back(
      {"fork",
       "Start a new run from an earlier point of another",
       {run,
        {"--at", "The last event that the fork keeps: its id, or its position from 1", required, "EVENT"},
        {"--say", "What the agent is told before its next step"},
        {"--follow", "Show the fork live, until it ends", flag}},
       fork_run,
       "helix fork 7K3M --at 12 --say \"Use last year's figures\""});
  commands.push_back({"export",
                      "Write a run, with its children and artifacts, to a signed file",
                      {run, {"-o,--output", "The file to write", required, "FILE"}},
                      export_run,
                      "helix export 7K3M -o run.jsonl"});
  commands.push_back({"verify",
                      "Check that an export is whole, unaltered and signed",
                      {file, key},
                      verify,
                      "helix verify run.jsonl"});
  commands.push_back({"replay",
                      "Show an exported run again, with no server",
                      {file, key},
                      replay,
                      "helix replay run.jsonl"});
}

}  // namespace helix::cli
