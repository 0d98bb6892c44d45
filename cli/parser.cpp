#include "cli/parser.hpp"

#include <algorithm>

#include <CLI/CLI.hpp>

#include "protocol/base/error.hpp"
#include "protocol/base/text.hpp"

namespace helix::cli {
namespace {

CLI::Option* declare(CLI::App& app, const Parameter& parameter) {
  if (parameter.kind == Parameter::Kind::flag) return app.add_flag(parameter.name);
  CLI::Option* option = app.add_option(parameter.name);
  if (parameter.kind != Parameter::Kind::list) return option;
  if (!parameter.is_option()) option->expected(0, CLI::detail::expected_max_vector_size)->allow_extra_args();
  return option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

[[noreturn]] void refuse_extra(const Subcommand& command, const std::vector<Parameter>& parameters,
                               std::string_view word) {
  if (!word.starts_with('-')) {
    fail(ErrorKind::invalid_params,
         "\"{}\" is one argument too many, so put text with spaces in quotes; usage: {}", one_line(word, 80),
         usage_of(command));
  }
  const std::string typed = one_line(word.substr(0, word.find('=')), 80);
  std::vector<std::string_view> known;
  for (const Parameter& parameter : parameters) {
    if (parameter.is_option()) known.push_back(parameter.long_name().substr(2));
  }
  if (const auto meant =
          probably_meant(typed.substr(std::min(typed.find_first_not_of('-'), typed.size())), known))
    fail(ErrorKind::invalid_params, "`helix {}` has no option {}; did you mean --{}?", command.name, typed,
         *meant);
  fail(ErrorKind::invalid_params,
       "`helix {0}` has no option {1}; `helix help {0}` lists them, and text that starts with a dash goes "
       "after --",
       command.name, typed);
}

}  // namespace

const Subcommand* take_command(const Commands& commands, Words& words) {
  for (const Subcommand& command : commands) {
    const auto name = split(command.name, ' ');
    if (words.size() < name.size() || !std::ranges::equal(name, words.first(name.size()))) continue;
    words = words.subspan(name.size());
    return &command;
  }
  return nullptr;
}

bool is_group(const Commands& commands, std::string_view word) {
  return !word.empty() && std::ranges::count(commands, word, &Subcommand::group) > 0;
}

void refuse_command(const Commands& commands, Words words) {
  const std::string first = one_line(words.front(), 80);
  if (first.starts_with('-'))
    fail(ErrorKind::invalid_params,
         "options go after the command, as in `helix runs --json`; `helix --help` lists the commands");
  const bool grouped = is_group(commands, first);
  std::vector<std::string_view> known;
  for (const Subcommand& command : commands) {
    if (grouped && command.group() == first) known.push_back(split(command.name, ' ').back());
    if (!grouped) known.push_back(split(command.name, ' ').front());
  }
  if (grouped && (words.size() == 1 || words[1].starts_with('-')))
    fail(ErrorKind::invalid_params, "`helix {}` needs one of: {}", first, fmt::join(known, ", "));
  const std::string before = grouped ? first + ' ' : "";
  const std::string typed = grouped ? one_line(words[1], 80) : first;
  if (const auto meant = probably_meant(typed, known))
    fail(ErrorKind::invalid_params, "there is no command \"{0}{1}\"; did you mean `helix {0}{2}`?", before,
         typed, *meant);
  fail(ErrorKind::invalid_params, "there is no command \"{0}{1}\"; `helix {0}--help` lists them", before,
       typed);
}

std::vector<Parameter> parameters_of(const Subcommand& command) {
  std::vector<Parameter> parameters = command.parameters;
  parameters.insert(parameters.end(), common_parameters().begin(), common_parameters().end());
  return parameters;
}

std::optional<Invocation> parse_arguments(const Subcommand& command, Words words) {
  const std::vector<Parameter> parameters = parameters_of(command);
  CLI::App app;
  app.allow_extras();
  std::map<std::string, CLI::Option*> options;
  for (const Parameter& parameter : parameters) options[parameter.name] = declare(app, parameter);
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    fail(ErrorKind::invalid_params, "{}; see `helix help {}`", error.what(), command.name);
  }
  for (const std::string& extra : app.remaining()) {
    if (extra != "--") refuse_extra(command, parameters, extra);
  }
  std::map<std::string, std::vector<std::string>> values;
  for (const Parameter& parameter : parameters) {
    const CLI::Option* option = options.at(parameter.name);
    if (option->count() > 0) {
      values[parameter.name] = option->results();
    } else if (parameter.kind == Parameter::Kind::required) {
      fail(ErrorKind::invalid_params, "{} is required; usage: {}", parameter.long_name(), usage_of(command));
    }
  }
  return Invocation(std::move(values));
}

}  // namespace helix::cli
