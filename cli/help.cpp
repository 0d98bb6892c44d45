#include "cli/parser.hpp"

#include <fmt/format.h>

#include "protocol/base/text.hpp"

namespace helix::cli {
namespace {

constexpr std::size_t kHelpColumns = 80;
constexpr std::size_t kCommandColumns = 15;
constexpr std::size_t kParameterColumns = 23;

/// Words wrapped so that the lines after the first start at `indent`, where the first is taken to start.
std::string wrapped(std::string_view text, std::size_t indent) {
  std::string lines;
  std::size_t column = indent;
  for (const std::string_view word : split(text, ' ')) {
    if (column > indent) {
      const bool fits = column + 1 + word.size() <= kHelpColumns;
      lines += fits ? " " : '\n' + std::string(indent, ' ');
      column = fits ? column + 1 : indent;
    }
    lines += word;
    column += word.size();
  }
  return lines + '\n';
}

void add_entry(Styled& text, std::string_view term, std::string_view meaning, std::size_t indent) {
  const std::size_t used = term.size() + 2;
  text.add("  ").add(term, Tone::accent);
  text.add(used + 2 <= indent ? std::string(indent - used, ' ') : '\n' + std::string(indent, ' '));
  text.add(wrapped(meaning, indent));
}

/// Such as `RUN`, `--follow` or `-o, --output FILE`.
std::string spelling_of(const Parameter& parameter) {
  if (!parameter.is_option()) return parameter.name;
  const std::string names = fmt::format("{}", fmt::join(split(parameter.name, ','), ", "));
  return parameter.kind == Parameter::Kind::flag ? names : fmt::format("{} {}", names, parameter.takes());
}

void add_parameters(Styled& text, std::string_view title, const std::vector<Parameter>& parameters,
                    bool options) {
  for (const Parameter& parameter : parameters) {
    if (parameter.is_option() != options) continue;
    text.add(std::exchange(title, ""), Tone::strong);
    add_entry(text, spelling_of(parameter), parameter.help, kParameterColumns);
  }
}

}  // namespace

Styled overview(const Commands& commands, std::string_view group) {
  Styled text(group.empty() ? "Helix runs AI agents durably, on the record and under human control.\n\n"
                            : "");
  text.add("Usage:", Tone::strong)
      .add(fmt::format(" helix {}{}COMMAND [ARGUMENTS] [OPTIONS]\n", group, group.empty() ? "" : " "));
  std::string_view section;
  for (const Subcommand& command : commands) {
    if (!group.empty() && command.group() != group) continue;
    if (std::exchange(section, command.section) != command.section)
      text.add("\n").add(command.section + ":\n", Tone::strong);
    add_entry(text, command.name, command.summary, kCommandColumns);
  }
  if (group.empty()) {
    text.add("\n").add("To begin, in a repository with failing tests:\n", Tone::strong);
    text.add("  helix init && helix doctor && helix mission\n");
  }
  return text.add("\n`helix help COMMAND` gives its options and an example.\n");
}

std::string usage_of(const Subcommand& command) {
  std::string usage = "helix " + command.name;
  for (const Parameter& parameter : command.parameters) {
    if (parameter.kind == Parameter::Kind::required) {
      usage += parameter.is_option()
                   ? fmt::format(" {} {}", split(parameter.name, ',').front(), parameter.takes())
                   : ' ' + parameter.name;
    } else if (!parameter.is_option()) {
      usage += fmt::format(" [{}{}]", parameter.name, parameter.kind == Parameter::Kind::list ? "..." : "");
    }
  }
  return usage + " [OPTIONS]";
}

Styled help_of(const Subcommand& command) {
  Styled text(wrapped(command.summary + '.', 0) + '\n');
  text.add("Usage:", Tone::strong).add(' ' + usage_of(command) + '\n');
  add_parameters(text, "\nArguments:\n", command.parameters, false);
  add_parameters(text, "\nOptions:\n", command.parameters, true);
  add_parameters(text, "\nOptions of every command:\n", common_parameters(), true);
  if (command.example.empty()) return text;
  const auto examples = split(command.example, '\n');
  text.add(examples.size() > 1 ? "\nExamples:\n" : "\nExample:\n", Tone::strong);
  for (const std::string_view example : examples) text.add(fmt::format("  {}\n", example));
  return text;
}

}  // namespace helix::cli
