#include "config/loader.hpp"

#include <algorithm>

#include "config/toml.hpp"
#include "protocol/base/ids.hpp"

namespace helix::config {
namespace {

constexpr std::size_t kMaxAgentNameBytes = 48;
constexpr std::uintmax_t kMaxFileBytes = 4 << 20;

TomlNode read_tree(const fs::path& file) {
  std::error_code unreadable;
  if (const auto size = fs::file_size(file, unreadable); !unreadable && size > kMaxFileBytes) {
    fail(ErrorKind::invalid_params, "{} has {} bytes; the limit is {}", file.string(), size, kMaxFileBytes);
  }
  return parse_toml_tree(read_file(file), file.string());
}

std::vector<fs::path> agent_files(const fs::path& file) {
  std::vector<fs::path> files;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(file.parent_path() / "agents", absent)) {
    // Editors keep locks and backups under hidden names.
    const bool hidden = entry.path().filename().string().starts_with('.');
    if (entry.path().extension() == ".toml" && !hidden) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

/// With no providers in the file, those of the environment may serve.
void check_provider(const TomlNode& table, std::string_view key, const Config& config) {
  const TomlNode* node = table.child(key);
  if (node == nullptr || config.providers.empty()) return;
  const auto name = from_json<std::string>(node->json);
  if (!config.providers.contains(name)) node->refuse(fmt::format("there is no [providers.{}]", name));
}

void check_mission_tables(const TomlNode& root, Config& config) {
  if (const TomlNode* mission = root.child("mission")) {
    for (const char* key : {"planner", "bidder"}) check_provider(*mission, key, config);
  }
  if (config.strategies.empty()) return;
  for (const TomlNode& node : root.child("strategies")->children) {
    if (!is_plain_id(node.key)) node.refuse("a strategy's name is up to 64 letters, digits, '_', '-' or '.'");
    check_provider(node, "provider", config);
    config.strategy_order.push_back(node.key);
  }
}

void check_agent(const TomlNode& node, const std::string& name, const Config& config) {
  if (!is_plain_id(name) || name.size() > kMaxAgentNameBytes) {
    node.refuse(
        fmt::format("an agent's name is up to {} letters, digits, '_', '-' or '.'", kMaxAgentNameBytes));
  }
  if ("agt_" + name == kMissionAgent) node.refuse("the name \"mission\" belongs to the built-in agent");
  check_provider(node, "provider", config);
}

void resolve_path(std::string& path, const Config& config) {
  if (!path.empty()) path = expand_path(path, config.folder).string();
}

Config read_main(const fs::path& file, const Checks& check) {
  Config config;
  config.folder = file.parent_path();
  if (!fs::exists(file)) return config;
  const TomlNode root = read_tree(file);
  read_toml(root, config);
  resolve_path(config.server.tls_certificate, config);
  resolve_path(config.server.tls_key, config);
  if (config.cluster) {
    resolve_path(config.cluster->certs, config);
    resolve_path(config.cluster->etcd_certs, config);
  }
  if (config.mail) resolve_path(config.mail->ca_file, config);
  for (auto& [name, server] : config.mcp) {
    if (!is_plain_id(name) || name.find('.') != std::string::npos) {
      root.child("mcp")->child(name)->refuse("an MCP server's name is up to 64 letters, digits, '_' or '-'");
    }
    resolve_path(server.ca_file, config);
  }
  for (auto& [name, provider] : config.providers) {
    const TomlNode& node = *root.child("providers")->child(name);
    if (!is_plain_id(name)) node.refuse("a provider's name is up to 64 letters, digits, '_', '-' or '.'");
    resolve_path(provider.file, config);
    node.locate([&check, spec = &provider] { check.provider(*spec); });
    config.default_provider = root.child("providers")->children.front().key;
  }
  for (const auto& [name, agent] : config.agents)
    check_agent(*root.child("agents")->child(name), name, config);
  for (std::size_t index = 0; index < config.policy.size(); ++index)
    root.child("policy")->children[index].locate([&] { check.rule(config.policy[index]); });
  check_mission_tables(root, config);
  return config;
}

}  // namespace

Loaded load(const fs::path& file, const Config& last_good, const Checks& check) {
  Loaded loaded;
  const auto main = try_result([&] { return read_main(file, check); });
  if (!main.ok()) loaded.problems.emplace_back(main.error().what());
  Config& config = loaded.config = main.ok() ? main.value() : last_good;

  for (const fs::path& path : agent_files(file)) {
    const std::string name = path.stem().string();
    const auto outcome = try_result([&] {
      const TomlNode root = read_tree(path);
      if (main.ok() && config.agents.contains(name)) {
        root.refuse(fmt::format("{} also defines [agents.{}]", file.filename().string(), name));
      }
      AgentConfig agent;
      read_toml(root, agent);
      check_agent(root, name, config);
      config.agents[name] = std::move(agent);
    });
    if (outcome.ok()) continue;
    loaded.problems.emplace_back(outcome.error().what());
    if (last_good.agents.contains(name)) config.agents.try_emplace(name, last_good.agents.at(name));
  }
  return loaded;
}

std::string files_fingerprint(const fs::path& file, const Config& config) {
  std::vector<fs::path> files = agent_files(file);
  files.push_back(file);
  for (const auto& [name, provider] : config.providers) files.emplace_back(provider.file);
  std::string fingerprint;
  for (const fs::path& path : files) {
    std::error_code absent;
    fingerprint += fmt::format("{} {} {}\n", path.string(), fs::file_size(path, absent),
                               fs::last_write_time(path, absent).time_since_epoch().count());
  }
  return fingerprint;
}

}  // namespace helix::config
