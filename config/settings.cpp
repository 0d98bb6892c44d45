#include "config/settings.hpp"

#include <unistd.h>

#include "clients/models/catalog.hpp"
#include "config/loader.hpp"
#include "protocol/base/crypto.hpp"
#include "protocol/base/text.hpp"

namespace helix::config {
namespace {

/// Why a rule that holds or denies names no server or no agent, if it looks like a slip for one of these.
std::optional<std::string> misspelt_name_in(const PolicyRule& rule,
                                            const std::vector<std::string_view>& servers,
                                            const std::vector<std::string_view>& agents) {
  const auto slip_for = [](std::string_view typed, const std::vector<std::string_view>& known) {
    return is_glob(typed) || std::ranges::count(known, typed) > 0 ? std::nullopt
                                                                  : probably_meant(typed, known);
  };
  if (rule.action == Action::allow) return std::nullopt;
  const std::string_view agent = std::string_view(rule.agent).substr(rule.agent.starts_with("agt_") ? 4 : 0);
  if (const auto meant = slip_for(agent, agents))
    return fmt::format(R"(there is no agent "{}"; did you mean "{}"?)", one_line(rule.agent), *meant);
  const auto steps = split(rule.tool, '.');
  if (steps.size() > 1 && steps[0] != "helix" && std::ranges::count(servers, steps[0]) > 0)
    return fmt::format(R"(a server's tools begin with "mcp."; did you mean "mcp.{}"?)", one_line(rule.tool));
  if (const auto meant = steps.size() > 2 && steps[0] == "mcp" ? slip_for(steps[1], servers) : std::nullopt)
    return fmt::format(R"(there is no [mcp.{}]; did you mean "{}"?)", one_line(steps[1]), *meant);
  return std::nullopt;
}

/// The first rule that would never apply, as it misspells a server or an agent of the configuration.
std::optional<std::string> misspelt_rule(const Config& config) {
  const auto names_in = [](const auto& tables) {
    std::vector<std::string_view> names;
    names.reserve(tables.size() + 1);
    for (const auto& [name, table] : tables) names.push_back(name);
    return names;
  };
  const auto servers = names_in(config.mcp);
  auto agents = names_in(config.agents);
  agents.emplace_back("mission");
  for (std::size_t index = 0; index < config.policy.size(); ++index) {
    if (const auto fault = misspelt_name_in(config.policy[index], servers, agents))
      return fmt::format("policy[{}]: {}", index + 1, *fault);
  }
  return std::nullopt;
}

}  // namespace

Environment current_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text(*entry);
    if (const auto equals = text.find('='); equals != std::string_view::npos) {
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return environment;
}

Settings::Settings(fs::path file, Environment environment, storage::Secrets& secrets, RuleCheck check_rule)
    : file_(std::move(file)),
      environment_(std::move(environment)),
      secrets_(secrets),
      check_rule_(check_rule) {
  secrets_.add_environment(environment_);
  reload();
  if (!problems_.empty()) throw Error(ErrorKind::invalid_params, problems_.front());
}

std::shared_ptr<const Config> Settings::config() const {
  const std::lock_guard lock(mutex_);
  return config_;
}

std::vector<std::string> Settings::problems() const {
  const std::lock_guard lock(mutex_);
  return problems_;
}

std::string Settings::credential(const std::string& variable) const {
  const auto found = environment_.find(variable);
  if (found == environment_.end()) return {};
  secrets_.add(found->second);
  return found->second;
}

std::string Settings::identity() const {
  const auto known = config();
  const std::string written = to_json(*known).text();
  std::string text = file_.string();
  for (const auto& [name, value] : environment_) {
    const bool well_known = name.ends_with("_API_KEY") || name.ends_with("_BASE_URL") ||
                            name.starts_with("CIVIC_") || name.starts_with("GITHUB_") || name == "GH_TOKEN" ||
                            name == "CLAUDE_CODE_OAUTH_TOKEN";
    if (well_known || written.find(to_json(name).text()) != std::string::npos)
      text += fmt::format("\n{}={}", name, value);
  }
  return to_hex(sha256(text));
}

bool Settings::reload() {
  const std::lock_guard reloading(reloading_);
  // Taken before the files are read, so that an edit made meanwhile shows as a change next time.
  std::string fingerprint = files_fingerprint(file_, written_);
  if (fingerprint == fingerprint_) return false;
  fingerprint_ = std::move(fingerprint);
  const auto check_provider = [](ProviderSpec& spec) {
    spec = clients::with_defaults(spec);
    if (spec.kind == ProviderKind::script) clients::check_script(spec.file);
  };
  auto [loaded, problems] = load(file_, written_, {check_provider, check_rule_});
  if (config_ && to_json(loaded.cluster) != to_json(written_.cluster)) {
    problems.emplace_back("[cluster] has changed, which takes a restart");
    loaded.cluster = written_.cluster;
  }
  if (const auto fault = misspelt_rule(loaded)) {
    problems.push_back(fmt::format("{}: {}", file_.string(), *fault));
    loaded.policy = written_.policy;
  }
  written_ = loaded;

  for (auto& [name, provider] : loaded.providers) provider.api_key = credential(provider.api_key_env);
  if (loaded.mail) loaded.mail->password = credential(loaded.mail->password_env);
  if (loaded.providers.empty()) {
    for (auto& [name, provider] : clients::providers_from_environment(environment_)) {
      secrets_.add(provider.api_key);
      if (loaded.default_provider.empty()) loaded.default_provider = name;
      loaded.providers.emplace(name, std::move(provider));
    }
  }
  for (const auto& [name, provider] : loaded.providers) secrets_.add_url(provider.base_url);
  for (const auto& [name, server] : loaded.mcp) secrets_.add_url(server.url);
  for (const auto& [name, reviewer] : loaded.reviewers) secrets_.add_url(reviewer.notify);
  if (loaded.search) secrets_.add_url(loaded.search->url);
  if (loaded.mail) secrets_.add_url(loaded.mail->url);
  secrets_.add_url(loaded.telemetry.otlp_endpoint);
  const std::lock_guard lock(mutex_);
  config_ = std::make_shared<const Config>(std::move(loaded));
  problems_ = std::move(problems);
  return true;
}

}  // namespace helix::config
