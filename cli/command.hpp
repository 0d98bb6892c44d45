#pragma once

/// Commands are data, from which the parser, the help and the completions are all made.

#include <cstdio>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/styled.hpp"
#include "protocol/base/file.hpp"
#include "protocol/base/json.hpp"

namespace helix::cli {

/// The exit code for bad usage or configuration.
inline constexpr int kUsageError = 2;

struct Parameter {
  enum class Kind { required, optional, list, flag };

  std::string name;  ///< `RUN` for a positional one, `--follow` for an option
  std::string help;
  Kind kind = Kind::optional;
  /// What it takes, as its help says; a positional one's name by default. `FILE`, `DIR`, `AGENT` and `a|b`
  /// are completed by the shell. So are `RUN`, `HOLD` and `ARTIFACT`, which may be given short and arrive
  /// whole.
  std::string value;

  bool is_option() const { return name.starts_with('-'); }
  /// `--output` of `-o,--output`.
  std::string_view long_name() const { return std::string_view(name).substr(name.find(',') + 1); }
  std::string_view takes() const;
};

/// The options that every command has.
const std::vector<Parameter>& common_parameters();

/// A command as it was typed.
class Invocation {
 public:
  explicit Invocation(std::map<std::string, std::vector<std::string>> values) : values_(std::move(values)) {}

  bool has(const std::string& name) const { return values_.contains(name); }
  std::vector<std::string> list(const std::string& name) const;
  std::optional<std::string> optional(const std::string& name) const;
  /// Empty when absent.
  std::string text(const std::string& name) const { return optional(name).value_or(""); }
  /// Throws `invalid_params` if what was given is not a finite number.
  std::optional<double> number(const std::string& name) const;

  void set(const std::string& name, std::string value) { values_[name] = {std::move(value)}; }

  /// The common options. The paths are absolute; a `--config` that does not exist is an
  /// error.
  bool json() const { return has("--json"); }
  fs::path config_file() const;
  fs::path data_folder() const;

  /// With `--json`, prints the value; without, the text.
  void print(const Json& value, const Styled& text) const;
  /// Progress goes to stderr with `--json`, and else to stdout.
  std::FILE* progress_stream() const { return json() ? stderr : stdout; }
  void progress(const Styled& lines) const;

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

struct Subcommand {
  std::string name;  ///< `runs`, or `keys create`
  std::string summary;
  std::vector<Parameter> parameters;
  /// Returns the exit code. An error that it throws is printed as one line, with exit code 2 if it is
  /// `invalid_params` and 1 otherwise.
  int (*run)(const Invocation&) = nullptr;
  std::string example;  ///< one a line
  std::string section;  ///< of `helix --help`; `all_commands` sets it

  /// `keys` of `keys create`; empty for a command of one word.
  std::string_view group() const;
};

using Commands = std::vector<Subcommand>;

/// Every command, in the order of the help.
Commands all_commands();

/// Prints one line on stderr, as `helix: ...`.
void complain(std::string_view message);

}  // namespace helix::cli
