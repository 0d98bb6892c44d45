#include <unistd.h>

#include <csignal>

#include "config/settings.hpp"
#include "node/api/handlers.hpp"
#include "node/start_pause.hpp"
#include "node/telemetry/telemetry.hpp"
#include "node/upkeep.hpp"
#include "storage/journal.hpp"

namespace helix::actors::api {

void node_status(const Call& call) {
  call.require_owner();
  Services& services = call.services;
  // Whoever has just edited a file and asks is told about that version of it.
  reload_settings(services, [&services, reply = call.reply](const Result<>&) {
    reply(json_object("version", HELIX_VERSION, "pid", getpid(), "config", services.settings->file().string(),
                      "config_problems", services.settings->problems(), "paused",
                      storage::is_start_paused(services.journal->durable())));
  });
}

void node_metrics(const Call& call) {
  call.reply(to_json(call.services.telemetry->metrics().text(call.services)));
}

void stop_node(const Call& call) {
  call.require_owner();
  const bool stopping =
      !call.param<std::optional<bool>>("only_if_idle").value_or(false) || !has_work(call.services, false);
  call.reply(json_object("stopping", stopping));
  if (stopping) kill(getpid(), SIGTERM);
}

}  // namespace helix::actors::api
