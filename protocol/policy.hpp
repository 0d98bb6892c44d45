#pragma once

#include "protocol/base/fields.hpp"

namespace helix {

/// The name of the data folder's own key, and the reviewer when a rule names none.
inline constexpr std::string_view kOwner = "owner";

enum class Effect {
  read,
  write,     ///< undoable, or safe to repeat
  external,  ///< irreversible: held by default, and run at most once
};
constexpr auto enum_names(Effect) { return names("read", "write", "external"); }

/// In rising order of strictness.
enum class Action { allow, hold, deny };
constexpr auto enum_names(Action) { return names("allow", "hold", "deny"); }

/// What a rule asks of one argument: that it matches a glob, or is a number within bounds.
struct Condition {
  std::optional<std::string> glob;
  std::optional<double> gt, ge, lt, le;

  bool admits(double number) const;
  /// Whether the glob is one such as `>100`, whose writer surely meant a bound.
  bool looks_like_comparison() const;
};

/// A condition is written as a string, or as an object of bounds.
void read_json(JsonView in, Condition& condition, const FieldPath& path);
void write_json(JsonWriter& out, const Condition& condition);

/// A `[[policy]]` table, or an entry of an agent's `metadata.helix.policy`.
struct PolicyRule {
  std::string tool;                       ///< a glob over full tool names
  std::string agent;                      ///< a glob over the id of the tree's root agent; empty for any
  std::map<std::string, Condition> args;  ///< by argument; `a.b` reaches inside `a`
  Action action = Action::hold;
  std::optional<Effect> effect;  ///< reclassifies the tool
  std::string reviewer{kOwner};
  std::string reason;
  std::optional<std::string> expires;  ///< how long a hold may wait, such as `24h`

  HELIX_FIELDS(REQUIRED(tool), agent, args, REQUIRED(action), effect, reviewer, reason, expires)
  void validate() const;
};

}  // namespace helix
