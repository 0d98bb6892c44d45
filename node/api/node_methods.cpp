#include <unistd.h>

#include <csignal>

#include "actors/mesh/cluster.hpp"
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
  const auto answer = [&services = call.services, reply = call.reply](const ClusterStatus* cluster) {
    reply(try_result([&] { return to_json(services.telemetry->metrics().text(services, cluster)); }));
  };
  if (call.services.cluster == nullptr) return answer(nullptr);
  call.services.cluster->ask_status(
      [answer, readers = call.services.readers](const Result<ClusterStatus>& status) {
        readers->post([answer, status] { answer(&status.value()); });
      });
}

void stop_node(const Call& call) {
  call.require_owner();
  const bool stopping =
      !call.param<std::optional<bool>>("only_if_idle").value_or(false) || !has_work(call.services, false);
  call.reply(json_object("stopping", stopping));
  if (stopping) kill(getpid(), SIGTERM);
}

}  // namespace helix::actors::api
