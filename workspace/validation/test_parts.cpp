#include "workspace/validation/test_parts.hpp"

#include <algorithm>
#include <map>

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

/// The position after the comment, string or character that starts at `at`; `at` itself if none does.
std::size_t after_literal(std::string_view text, std::size_t at) {
  const std::string_view rest = text.substr(at);
  const auto past = [&](std::string_view mark, std::size_t from) {
    return std::min(text.find(mark, at + from), text.size() - std::min(text.size(), mark.size())) +
           mark.size();
  };
  if (rest.starts_with("//")) return end_of_line(text, at);
  if (rest.starts_with("/*")) return past("*/", 2);
  if (rest.starts_with("'\\")) return past("'", 3);
  if (rest.size() > 2 && rest[0] == '\'' && rest[2] == '\'') return at + 3;
  if (rest.starts_with('r') && (at == 0 || text[at - 1] == 'b' || !is_word_character(text[at - 1]))) {
    const std::size_t quote = rest.find_first_not_of('#', 1);
    if (quote < rest.size() && rest[quote] == '"') return past('"' + std::string(quote - 1, '#'), quote + 1);
  }
  if (!rest.starts_with('"')) return at;
  for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\';
  return std::min(at + 1, text.size());
}

/// The position after the first of `enders` that leaves no bracket open.
std::size_t end_of_item(std::string_view text, std::size_t at, std::string_view enders) {
  for (int depth = 0; at < text.size();) {
    if (const std::size_t next = after_literal(text, at); next > at) {
      at = next;
      continue;
    }
    const std::string_view c = text.substr(at++, 1);
    depth += contains("([{", c) - contains(")]}", c);
    if (depth < 0) return at - 1;
    if (depth == 0 && contains(enders, c)) break;
  }
  return std::min(at, text.size());
}

/// Items under `#[cfg(test)]` or `#[test]` with all their attributes, and the examples in doc comments.
Parts rust_parts(std::string_view text) {
  Parts parts;
  std::size_t unowned = 0;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t begin = at;
    const std::string_view line = line_at(text, at);
    at = end_of_line(text, at);
    if (matches_any(line, {"//[/!]*```*"})) {
      while (at < text.size() && line_at(text, at).starts_with("//") && !contains(line_at(text, at), "```"))
        at = end_of_line(text, at);
      if (at < text.size() && line_at(text, at).starts_with("//")) at = end_of_line(text, at);
      parts.push_back({line.starts_with("//!") ? "module example" : "", begin, at, false, false});
      continue;
    }
    if (line.starts_with("//") || line.empty()) continue;
    bool is_test = false;
    std::size_t item = text.find_first_not_of(" \t", begin);
    while (item < text.size() && text.substr(item).starts_with("#[")) {
      const std::size_t end = end_of_item(text, item, "]");
      is_test |= matches_any(text.substr(item + 2, end - item - 2),
                             {"cfg(test)*", "cfg(all(test*", "test]", "*::test[](]*", "rstest*"});
      item = std::min(text.find_first_not_of(" \t\r\n", end), text.size());
    }
    const std::string_view head = item < text.size() ? line_at(text, item) : "";
    const std::string name(trim(head.substr(0, head.find_first_of("{(;=<"))));
    for (; unowned < parts.size(); ++unowned) {
      if (parts[unowned].key.empty()) parts[unowned].key = "example of " + name;
    }
    if (is_test && starts_with_any(head, {"mod ", "fn ", "async ", "use ", "impl", "pub", "const ", "static ",
                                          "struct ", "extern ", "macro_rules"})) {
      at = end_of_line(text, end_of_item(text, item, head.starts_with("use ") ? ";" : ";}") - 1);
      parts.push_back({name, begin, at, false, text[begin] == '#'});
    }
  }
  return parts;
}

/// Each run of `>>>` lines with what they should print.
Parts doctest_parts(std::string_view text) {
  Parts parts;
  std::string owner;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t begin = at;
    const std::string_view line = line_at(text, at);
    at = end_of_line(text, at);
    if (starts_with_any(line, {"def ", "async def ", "class "})) owner = before(line, "(");
    if (!line.starts_with(">>>")) continue;
    while (at < text.size() && !line_at(text, at).empty() &&
           !contains_any(line_at(text, at), {R"(""")", "'''"}))
      at = end_of_line(text, at);
    parts.push_back({owner, begin, at, false, false});
  }
  return parts;
}

Parts in_source_vitest_parts(std::string_view text) {
  const std::size_t begin = text.find("if (import.meta.vitest)");
  if (begin == std::string_view::npos) return {};
  return {{"vitest", begin, end_of_item(text, begin, "}")}};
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
  if (name.ends_with(".rs")) return rust_parts(text);
  if (name.ends_with(".py")) return rules.has_doctests ? doctest_parts(text) : Parts{};
  if (name == "pyproject.toml") {
    return section_parts(text, rules, {"tool", "tool.pytest*", "tool.coverage*", "tool.tox*", "*pytest11"});
  }
  if (name == "setup.cfg") return section_parts(text, rules, {"*pytest", "coverage:*"});
  if (name == "Cargo.toml")
    return section_parts(text, rules, {"test", "profile.test*", "profile.dev*", "patch*", "replace"});
  if (name == "go.mod") return go_replacements(text);
  if (name == "package.json") return package_parts(text, rules);
  if (name == "CMakeLists.txt" || name.ends_with(".cmake")) return cmake_parts(text);
  return matches_any(name, {"*.[jt]s", "*.m[jt]s", "*.[jt]sx"}) ? in_source_vitest_parts(text) : Parts{};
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
