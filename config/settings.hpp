#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "config/config.hpp"
#include "storage/secrets.hpp"

namespace helix::config {

using Environment = std::map<std::string, std::string>;

/// The variables of this process.
Environment current_environment();

/// The configuration in force, with its credentials filled in from the environment.
class Settings {
 public:
  /// Throws for a rule that could never apply.
  using RuleCheck = void (*)(const PolicyRule&);

  /// Throws `invalid_params` if any file is bad. Every credential it finds is added to `secrets`.
  Settings(fs::path file, Environment environment, storage::Secrets& secrets, RuleCheck check_rule);

  /// A snapshot, which a reload leaves as it is.
  std::shared_ptr<const Config> config() const;
  const fs::path& file() const { return file_; }
  const Environment& environment() const { return environment_; }

  /// The value of an environment variable that holds a credential, which is masked from now on. Empty if
  /// it is not set.
  std::string credential(const std::string& variable) const;

  /// A digest of the file's path and of what the environment gives the configuration. Two processes that
  /// would call models and tools with the same credentials have the same one.
  std::string identity() const;

  /// Whether the stored agents follow these settings, as they do once this node leads.
  bool is_in_force() const { return in_force_; }
  void put_in_force() { in_force_ = true; }

  /// Reads the files again if one has changed, and says whether it did. A bad file's last good contents stay.
  bool reload();
  /// What was wrong with the files when they were last read.
  std::vector<std::string> problems() const;

 private:
  const fs::path file_;
  const Environment environment_;
  storage::Secrets& secrets_;
  const RuleCheck check_rule_;

  std::atomic<bool> in_force_ = false;

  std::mutex reloading_;
  std::string fingerprint_;
  Config written_;  ///< without what the environment adds

  mutable std::mutex mutex_;
  std::shared_ptr<const Config> config_;
  std::vector<std::string> problems_;
};

}  // namespace helix::config
