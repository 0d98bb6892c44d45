#include <dlfcn.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/io/middleman.hpp>
#include <caf/openssl/manager.hpp>
#include <caf/scheduler/coordinator.hpp>
#include <thread>

#include "actors/node/shells.hpp"
#include "actors/node/work_queue.hpp"
#include "config/cluster_settings.hpp"
#include "protocol/base/file.hpp"

namespace {

thread_local bool is_caf_network_thread = false;

}  // namespace

/// Stands in front of OpenSSL's own. CAF never empties its thread's queue of TLS errors, so without this the
/// fault of one connection, even a stranger's, would be taken for a fault of every other.
extern "C" int SSL_get_error(const SSL* s, int ret_code) {  // NOLINT(readability-identifier-naming)
  static auto* const original = reinterpret_cast<decltype(&SSL_get_error)>(dlsym(RTLD_NEXT, "SSL_get_error"));
  const int error = original(s, ret_code);
  if (is_caf_network_thread) ERR_clear_error();
  return error;
}

namespace helix::actors {

std::shared_ptr<caf::actor_system> start_actor_system(const config::ClusterConfig* cluster) {
  struct Config : caf::actor_system_config {
    explicit Config(const config::ClusterConfig* cluster) {
      module_factories.emplace_back(
          [](caf::actor_system& system) { return new caf::scheduler::coordinator<WorkQueue>(system); });
      set("scheduler.max-threads", std::max(2U, std::thread::hardware_concurrency()));
      if (cluster == nullptr) return;
      load<caf::io::middleman>();
      load<caf::openssl::manager>();
      // With these three, each side demands the other's certificate.
      openssl_cafile = fs::path(cluster->certs) / config::kAuthorityFile;
      openssl_certificate = fs::path(cluster->certs) / config::kCertificateFile;
      openssl_key = fs::path(cluster->certs) / config::kKeyFile;
      set("middleman.workers", 0);
      // Without both of these, a frozen node goes unnoticed.
      set("middleman.heartbeat-interval", caf::timespan(std::chrono::milliseconds(250)));
      set("middleman.connection-timeout", caf::timespan(std::chrono::seconds(3)));
    }
  };
  struct Running {
    explicit Running(const config::ClusterConfig* cluster) : config(cluster) {}
    Config config;
    caf::actor_system system{config};
  };
  const auto running = std::make_shared<Running>(cluster);
  running->system.await_actors_before_shutdown(false);
  if (cluster != nullptr) running->system.middleman().run_later([] { is_caf_network_thread = true; });
  return {running, &running->system};
}

}  // namespace helix::actors
