#include "workspace/validation/test_parts.hpp"

#include <algorithm>
#include <map>

#include "workspace/languages/source.hpp"
#include "workspace/validation/strings.hpp"

namespace helix::workspace::validation {
namespace {

using Parts = std::vector<TestPart>;

std::size_t end_of_line(std::string_view text, std::size_t at) {
  return std::min(text.find('\n', at), text.size() - 1) + 1;
}

std::string_view line_at(std::string_view text, std::size_t at) {
  return trim(text.substr(at, end_of_line(text, at) - at));
}

/// In JSON, CMake or a `go.mod`, the position after the first of `enders` that leaves no bracket or string
/// open.
std::size_t end_of_item(std::string_view text, std::size_t at, std::string_view enders) {
  for (int depth = 0; at < text.size();) {
    if (text[at] == '"') {
      for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\';
      ++at;
      continue;
    }
    const std::string_view c = text.substr(at++, 1);
    depth += contains("([{", c) - contains(")]}", c);
    if (depth < 0) return at - 1;
    if (depth == 0 && contains(enders, c)) break;
  }
  return std::min(at, text.size());
}

/// Sections of a TOML or INI file.
Parts section_parts(std::string_view text, const PartRules& rules, Words headers) {
  Parts parts;
  bool is_open = false;
  for (std::size_t at = 0; at < text.size(); at = end_of_line(text, at)) {
    std::string header(before(line_at(text, at), "#"));
    std::erase_if(header, [](char c) { return contains(" \t\"'", {&c, 1}); });
    if (header.starts_with('[') && header.ends_with(']') && !contains(header, ",")) {
      std::erase_if(header, [](char c) { return c == '[' || c == ']'; });
      is_open = matches_any(header, headers) ||
                (rules.has_checks &&
                 matches_any(header, {"tool.ruff*", "*mypy*", "tool.pyright*", "flake8", "*lint*"}));
      if (is_open) parts.push_back({header, at, at, header != "test"});
    }
    if (is_open && !header.empty()) parts.back().end = end_of_line(text, at);
  }
  return parts;
}

Parts go_replacements(std::string_view text) {
  Parts parts;
  for (std::size_t at = 0; at < text.size(); at = end_of_line(text, at)) {
    if (line_at(text, at).starts_with("replace"))
      parts.push_back({"replace", at, end_of_item(text, at, "\n"), true});
  }
  return parts;
}

/// The commands that mention tests.
Parts cmake_parts(std::string_view text) {
  Parts parts;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t begin = at;
    const std::string_view line = line_at(text, at);
    const bool is_command = !line.starts_with('#') && contains(line, "(");
    at = end_of_line(text, is_command ? end_of_item(text, at, ")") - 1 : at);
    at = std::max(at, end_of_line(text, begin));
    const std::string statement = to_lower(trim(text.substr(begin, at - begin)));
    const std::string_view command = trim(before(statement, "("));
    if (!is_command || !contains(statement, "test") ||
        matches_any(command,
                    {"if", "else*", "end*", "foreach", "while", "function", "macro", "project", "message"})) {
      continue;
    }
    std::string_view subject = trim(after(statement, "("));
    if (subject.starts_with("name")) subject = trim(subject.substr(4));
    parts.push_back(
        {std::string(command) + ' ' + std::string(subject.substr(0, subject.find_first_of(" \t\r\n)"))),
         begin, at, command.starts_with("set_")});
  }
  return parts;
}

/// The members of the JSON object that opens at `at`, each without its comma.
Parts json_members(std::string_view text, std::size_t at) {
  Parts members;
  while (at < text.size() && text[at] != '}' &&
         (at = text.find_first_not_of(" \t\r\n", at + 1)) < text.size() && text[at] == '"') {
    const std::size_t begin = at;
    at = end_of_item(text, at, ",");
    if (text[at - 1] == ',') --at;
    members.push_back({std::string(before(text.substr(begin + 1), "\"")), begin,
                       begin + trim(text.substr(begin, at - begin)).size(), true, false});
  }
  return members;
}

Parts package_parts(std::string_view text, const PartRules& rules) {
  Parts parts;
  for (const TestPart& member : json_members(text, text.find('{'))) {
    if (is_any(member.key, {"jest", "mocha", "ava", "tap", "c8", "nyc", "babel", "eslintConfig"}))
      parts.push_back(member);
    if (member.key != "scripts") continue;
    for (TestPart& script : json_members(text.substr(0, member.end), text.find('{', member.begin))) {
      if (!rules.package_scripts.contains(script.key)) continue;
      script.key = "script " + script.key;
      parts.push_back(std::move(script));
    }
  }
  return parts;
}

Parts unnumbered_parts(const std::string& path, std::string_view text, const PartRules& rules) {
  const std::string_view name = file_name(path);
  if (const Language* language = language_of(path)) {
    const bool may_have_tests =
        language->inline_tests != nullptr && (rules.has_doctests || !name.ends_with(".py"));
    return may_have_tests ? inline_tests_of(Source(path, std::string(text), language)) : Parts{};
  }
  if (name == "pyproject.toml") {
    return section_parts(text, rules, {"tool", "tool.pytest*", "tool.coverage*", "tool.tox*", "*pytest11"});
  }
  if (name == "setup.cfg") return section_parts(text, rules, {"*pytest", "coverage:*"});
  if (name == "Cargo.toml")
    return section_parts(text, rules, {"test", "profile.test*", "profile.dev*", "patch*", "replace"});
  if (name == "go.mod") return go_replacements(text);
  if (name == "package.json") return package_parts(text, rules);
  if (name == "CMakeLists.txt" || name.ends_with(".cmake")) return cmake_parts(text);
  return {};
}

}  // namespace

std::vector<TestPart> test_parts(const std::string& path, std::string_view text, const PartRules& rules) {
  Parts parts;
  std::map<std::string, int> counts;
  for (TestPart& part : unnumbered_parts(path, text, rules)) {
    if (part.end <= part.begin || (!parts.empty() && part.begin < parts.back().end)) continue;
    part.key += '#' + std::to_string(++counts[part.key]);
    parts.push_back(std::move(part));
  }
  return parts;
}

std::string with_test_parts_of(const std::string& path, std::string_view host, std::string_view donor,
                               const PartRules& rules) {
  Parts spare = test_parts(path, donor, rules);
  const auto text_of = [&](const TestPart& part) { return donor.substr(part.begin, part.end - part.begin); };
  std::string text;
  std::size_t copied = 0;
  for (const TestPart& part : test_parts(path, host, rules)) {
    text += host.substr(copied, part.begin - copied);
    copied = part.end;
    if (const auto match = std::ranges::find(spare, part.key, &TestPart::key); match != spare.end()) {
      text += text_of(*match);
      spare.erase(match);
    } else if (path.ends_with(".json")) {
      text += R"("//": "")";  // leaves the commas right
    }
  }
  text += host.substr(copied);
  for (const TestPart& part : spare) {
    if (part.is_movable) text += '\n' + std::string(text_of(part));
  }
  return text;
}

}  // namespace helix::workspace::validation
