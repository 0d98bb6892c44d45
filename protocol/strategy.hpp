#pragma once

#include "protocol/grants.hpp"

namespace helix {

inline constexpr int kMaxAttemptsPerPhase = 50;

enum class Approach { fast, safe, quality, test_first, performance };
constexpr auto enum_names(Approach) { return names("fast", "safe", "quality", "test-first", "performance"); }

/// Coding command lines that Helix knows how to run unattended.
enum class Preset { claude, codex, gemini, aider, mini };
constexpr auto enum_names(Preset) { return names("claude", "codex", "gemini", "aider", "mini"); }

enum class SearchKind { revert, mutate };
constexpr auto enum_names(SearchKind) { return names("revert", "mutate"); }

/// A `[strategies.*]` table: a command, a preset or a search, and otherwise a model.
struct StrategySpec : Grants {
  std::optional<std::string> provider;
  std::optional<std::string> model;  ///< for a provider or a preset
  std::optional<Approach> approach;
  std::vector<std::string> command;
  std::optional<Preset> preset;
  std::vector<std::string> args;  ///< added to a preset's own
  std::optional<SearchKind> search;
  std::optional<double> cost_usd;  ///< expected, until it is learned or reported
  std::string timeout = "30m";     ///< for one attempt

  bool is_command() const { return preset || !command.empty(); }
  bool is_model() const { return !is_command() && !search; }

  HELIX_FIELDS(provider, model, approach, command, preset, args, search, cost_usd, timeout, INHERITED(Grants))
  void validate() const;
};

/// A strategy as one mission has it.
struct NamedStrategy : StrategySpec {
  std::string name;

  HELIX_FIELDS(name, INHERITED(StrategySpec))
};

}  // namespace helix
