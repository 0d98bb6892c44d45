#include "config/config.hpp"

#include "config/cron.hpp"

namespace helix::config {

void Schedule::validate() const { [[maybe_unused]] const Cron parsed(cron, time_zone); }

Definition AgentConfig::definition(const std::string& name) const {
  Definition out{.name = name,
                 .constitution = {directives, prompt, prompt_policy},
                 .toolset = tools,
                 .ceilings = ceilings,
                 .budgets = budgets};
  if (provider || model) out.runner = Runner{provider, model};
  if (budget_usd) out.metadata = json_object("helix", json_object("budget_usd", budget_usd));
  if (share_memory)
    out.metadata = json_object("helix", json_object("budget_usd", budget_usd, "share_memory", true));
  return out;
}

void ServerConfig::validate() const {
  if (tls_certificate.empty() != tls_key.empty()) {
    fail(ErrorKind::invalid_params, "TLS needs both tls_certificate and tls_key");
  }
}

void TelemetryConfig::validate() const {
  if (!otlp_endpoint.empty() && !otlp_endpoint.starts_with("http://") &&
      !otlp_endpoint.starts_with("https://"))
    fail(ErrorKind::invalid_params, "otlp_endpoint must begin with http:// or https://");
}

void Limits::validate() const {
  if (budget_usd < 0) fail(ErrorKind::invalid_params, "budget_usd cannot be negative");
  if (model_attempts < 1) fail(ErrorKind::invalid_params, "model_attempts must be at least 1");
  if (requests_per_second < 1) fail(ErrorKind::invalid_params, "requests_per_second must be at least 1");
}

}  // namespace helix::config
