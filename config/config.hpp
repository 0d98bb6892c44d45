#pragma once

/// `helix.toml`, table by table. docs/configuration.md describes each key.

#include "config/cluster_settings.hpp"
#include "config/tool_settings.hpp"
#include "protocol/agent.hpp"
#include "protocol/base/file.hpp"
#include "protocol/grants.hpp"
#include "protocol/mail.hpp"
#include "protocol/model.hpp"
#include "protocol/strategy.hpp"

namespace helix::config {

/// The `[mission]` table.
struct MissionSettings {
  double value_usd = 20;  ///< what success is worth
  double budget_usd = 5;
  int max_attempts = 6;                ///< for each phase
  int max_parallel = 2;                ///< attempts that may race under a deadline
  std::optional<std::string> planner;  ///< a provider; by default, that of the first model strategy
  std::optional<std::string> bidder;   ///< a provider; by default, the cheapest of the model strategies'
  std::optional<std::uint32_t> seed;   ///< by default, made from the run's id

  HELIX_FIELDS(value_usd, budget_usd, max_attempts, max_parallel, planner, bidder, seed)
  void validate() const {
    if (value_usd <= 0) fail(ErrorKind::invalid_params, "value_usd must be above 0");
    if (budget_usd < 0) fail(ErrorKind::invalid_params, "budget_usd cannot be negative");
    if (max_attempts < 1 || max_attempts > kMaxAttemptsPerPhase) {
      fail(ErrorKind::invalid_params, "max_attempts must be from 1 to {}", kMaxAttemptsPerPhase);
    }
    if (max_parallel < 1) fail(ErrorKind::invalid_params, "max_parallel must be at least 1");
  }
};

struct Schedule {
  std::string cron;
  std::string goal;
  std::string time_zone;  ///< the server's when empty
  bool overlap = false;   ///< whether a run starts while the last is live

  HELIX_FIELDS(REQUIRED(cron), time_zone, overlap, REQUIRED(goal))
  void validate() const;
};

/// An `[agents.*]` table, or a file in `agents/`.
struct AgentConfig {
  std::optional<std::string> provider;
  std::optional<std::string> model;
  std::string directives;
  std::string prompt;
  PromptPolicy prompt_policy = PromptPolicy::approval_required;
  std::vector<std::string> tools;
  Ceilings ceilings;
  Budgets budgets;
  std::optional<double> budget_usd;
  std::optional<Schedule> schedule;
  bool share_memory = false;

  HELIX_FIELDS(provider, model, directives, prompt, prompt_policy, tools, ceilings, budgets, budget_usd,
               schedule, share_memory)

  Definition definition(const std::string& name) const;
};

struct ServerConfig {
  std::optional<std::string> listen;
  std::string public_url;  ///< how others reach the server, for links and OAuth discovery
  std::string tls_certificate;
  std::string tls_key;

  HELIX_FIELDS(listen, public_url, tls_certificate, tls_key)
  void validate() const;
};

struct Limits {
  double budget_usd = 10;  ///< for a run and its descendants, unless its agent says otherwise
  int model_attempts = 8;
  int requests_per_second = 50'000;      ///< for each key
  std::optional<Ceilings> key_ceilings;  ///< the most that a key may give an agent

  HELIX_FIELDS(budget_usd, model_attempts, requests_per_second, key_ceilings)
  void validate() const;
};

enum class LogLevel { info, warning, error };
constexpr auto enum_names(LogLevel) { return names("info", "warning", "error"); }

struct TelemetryConfig {
  std::string otlp_endpoint;  ///< a collector's base URL
  LogLevel log_level = LogLevel::info;

  HELIX_FIELDS(otlp_endpoint, log_level)
  void validate() const;
};

struct Config {
  ServerConfig server;
  Limits limits;
  SandboxLimits sandbox;
  std::map<std::string, ProviderSpec> providers;
  std::map<std::string, AgentConfig> agents;
  std::vector<PolicyRule> policy;
  std::optional<MailSettings> mail;
  MissionSettings mission;
  std::map<std::string, StrategySpec> strategies;
  std::map<std::string, Grants> repos;  ///< by path, as written
  std::map<std::string, McpServerConfig> mcp;
  WebConfig web;
  std::optional<SearchConfig> search;
  std::map<std::string, ReviewerConfig> reviewers;
  TelemetryConfig telemetry;
  std::optional<ClusterConfig> cluster;

  HELIX_FIELDS(server, limits, sandbox, providers, agents, policy, mail, mission, strategies, repos, mcp, web,
               search, reviewers, telemetry, cluster)

  fs::path folder;                          ///< the file's; relative paths start here
  std::string default_provider;             ///< the first that is written
  std::vector<std::string> strategy_order;  ///< as written
};

}  // namespace helix::config
