#include <CLI/CLI.hpp>

#include "cli/command.hpp"
#include "protocol/base/error.hpp"

namespace helix::cli {
namespace {

const std::vector<Parameter>& common_parameters() {
  static const std::vector<Parameter> parameters{
      {"--config", "The configuration file (default: ~/.config/helix/helix.toml)"},
      {"--data", "The data folder (default: ~/.local/share/helix)"},
      {"--url", "A server to call, with the key in HELIX_TOKEN, in place of the data folder's"},
      {"--json", "Print one JSON value, and progress on stderr", Parameter::Kind::flag}};
  return parameters;
}

/// A command's place in the parser.
struct Declared {
  const Command* command;
  CLI::App* app;
  std::map<std::string, CLI::Option*> options;
};

CLI::Option* declare(CLI::App& app, const Parameter& parameter) {
  using enum Parameter::Kind;
  if (parameter.kind == flag) return app.add_flag(parameter.name, parameter.help);
  CLI::Option* option = app.add_option(parameter.name, parameter.help)->required(parameter.kind == required);
  return parameter.kind == list ? option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll) : option;
}

Declared declare(CLI::App& root, const Command& command) {
  const auto space = command.name.find(' ');
  CLI::App* parent = &root;
  if (space != std::string::npos) {
    const std::string group = command.name.substr(0, space);
    const auto existing = root.get_subcommands([&](CLI::App* each) { return each->get_name() == group; });
    parent = existing.empty() ? root.add_subcommand(group)->require_subcommand(1) : existing.front();
    parent->description(parent->get_description() + (existing.empty() ? "" : ", ") + command.name);
  }
  Declared declared{&command, parent->add_subcommand(command.name.substr(space + 1), command.summary)};
  if (!command.example.empty()) declared.app->footer("Example:\n  " + command.example);
  for (const auto* parameters : {&command.parameters, &common_parameters()}) {
    for (const Parameter& parameter : *parameters)
      declared.options[parameter.name] = declare(*declared.app, parameter);
  }
  return declared;
}

int parse_and_run(int argc, char** argv) {
  CLI::App root("Helix runs AI agents durably, on the record and under human control.", "helix");
  root.set_version_flag("--version", "helix " HELIX_VERSION);
  root.require_subcommand(0, 1);
  const Commands commands = all_commands();
  std::vector<Declared> declared;
  declared.reserve(commands.size());
  for (const Command& command : commands) declared.push_back(declare(root, command));
  try {
    root.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return root.exit(error);
    fail(Code::invalid_params, "{} (see --help)", error.what());
  }
  for (const auto& [command, app, options] : declared) {
    if (!app->parsed()) continue;
    std::map<std::string, std::vector<std::string>> values;
    for (const auto& [name, option] : options) {
      if (option->count() > 0) values[name] = option->results();
    }
    return command->run(Invocation(std::move(values)));
  }
  std::cerr << root.help();
  return kUsageError;
}

}  // namespace
}  // namespace helix::cli

int main(int argc, char** argv) {
  using namespace helix;
  const auto outcome = attempt([&] { return cli::parse_and_run(argc, argv); });
  if (outcome.ok()) return outcome.value();
  cli::complain(outcome.error().what());
  return outcome.error().code() == Code::invalid_params ? cli::kUsageError : 1;
}
