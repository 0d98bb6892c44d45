#pragma once

/// Commands are data, which main.cpp alone hands to the argument parser.

#include <map>
#include <optional>
#include <string>
#include <vector>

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
};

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

  /// The options that every command has. The paths are absolute; a `--config` that does not exist is an
  /// error.
  bool json() const { return has("--json"); }
  fs::path config_file() const;
  fs::path data_folder() const;

  /// With `--json`, prints the value; without, the text, made safe for a terminal.
  void print(const Json& value, std::string_view text) const;
  /// Prints a line of progress, safely: on stderr with `--json`, else on stdout.
  void progress(std::string_view line) const;

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

struct Command {
  std::string name;  ///< `runs`, or `keys create`
  std::string summary;
  std::vector<Parameter> parameters;
  /// Returns the exit code. An error that it throws is printed as one line, with exit code 2 if it is
  /// `invalid_params` and 1 otherwise.
  int (*run)(const Invocation&) = nullptr;
  std::string example;
};

using Commands = std::vector<Command>;

/// Every command, in the order of the help.
Commands all_commands();

/// Prints one line on stderr, as `helix: ...`.
void complain(std::string_view message);

/// Rows as aligned columns, each cell on one line.
std::string columns(const std::vector<std::vector<std::string>>& rows);

}  // namespace helix::cli
