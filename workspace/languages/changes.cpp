#include "workspace/languages/changes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "protocol/base/text.hpp"
#include "workspace/git/mirror.hpp"

namespace helix::workspace {
namespace {

/// The statements that do something, and a text with a line for each.
struct Outline {
  std::vector<std::size_t> statements;
  std::string text;
};

Outline outline_of(const Source& source, bool with_tests) {
  const auto tests = with_tests ? std::vector<TestPart>() : inline_tests_of(source);
  Outline outline;
  for (std::size_t at = 0; at < source.statements.size(); ++at) {
    const Statement& statement = source.statements[at];
    const std::string spelling = source.spelling(statement);
    if (spelling.empty() || lies_in(tests, statement)) continue;
    outline.statements.push_back(at);
    // A statement that moves to another function or block is not the same one.
    outline.text +=
        fmt::format("{} {} {}\n", statement.depth, one_line(source.full_name(statement.scope)), spelling);
  }
  return outline;
}

std::map<std::string, std::vector<const SourceDefinition*>> by_full_name(const Source& source) {
  std::map<std::string, std::vector<const SourceDefinition*>> definitions;
  for (std::size_t at = 0; at < source.definitions.size(); ++at)
    definitions[source.full_name(at)].push_back(&source.definitions[at]);
  return definitions;
}

/// The names that a function binds and never reads, each with where it binds it; and those that it reads.
struct NameUses {
  std::map<std::string_view, std::size_t> unread;
  std::set<std::string_view> read;
};

NameUses uses_in(const Source& source, const SourceDefinition& function) {
  NameUses uses;
  for (std::size_t at = source.first_token(function.first_line); at < source.first_token(function.end_line);
       ++at) {
    const Token& token = source.tokens[at];
    if (token.binds) {
      uses.unread.emplace(token.text, token.line);
    } else if (token.kind == TokenKind::name) {
      uses.read.insert(token.text);
    } else if (token.kind == TokenKind::text && token.text.find('{') != std::string_view::npos) {
      for (const std::string_view word : words_in(token.text)) uses.read.insert(word);
    }
  }
  std::erase_if(uses.unread, [&](const auto& name) { return uses.read.contains(name.first); });
  return uses;
}

}  // namespace

SourceChange::SourceChange(const std::string& path, std::string old_text, std::string new_text,
                           const Language* language, bool with_tests)
    : before(path, std::move(old_text), language), after(path, std::move(new_text), language) {
  const Outline was = outline_of(before, with_tests);
  const Outline is = outline_of(after, with_tests);
  const auto slice = [](const Outline& outline, std::size_t start, std::size_t count) {
    const auto part = std::span(outline.statements).subspan(start, count);
    return std::vector(part.begin(), part.end());
  };
  for (const Hunk& hunk : diff_lines(was.text, is.text)) {
    hunks.push_back({slice(was, hunk.old_start, hunk.old_count), slice(is, hunk.new_start, hunk.new_count),
                     hunk.new_start == 0 ? kNowhere : is.statements[hunk.new_start - 1]});
  }
}

std::vector<std::size_t> SourceChange::added() const {
  std::vector<std::size_t> all;
  for (const StatementHunk& hunk : hunks) all.insert(all.end(), hunk.added.begin(), hunk.added.end());
  return all;
}

std::vector<std::size_t> SourceChange::new_definitions() const {
  const auto known = by_full_name(before);
  std::vector<std::size_t> found;
  for (const std::size_t at : added()) {
    const Statement& statement = after.statements[at];
    if (!statement.defines || known.contains(after.full_name(statement.scope))) continue;
    const std::size_t parent = after.definitions[statement.scope].parent;
    if (parent == kNowhere || known.contains(after.full_name(parent))) found.push_back(statement.scope);
  }
  return found;
}

bool SourceChange::alters_behaviour() const {
  const auto known = by_full_name(before);
  return std::ranges::any_of(hunks, [&](const StatementHunk& hunk) {
    const auto mattered = [&](std::size_t at) { return !is_import(before.spelling(before.statements[at])); };
    const auto matters = [&](std::size_t at) {
      const Statement& statement = after.statements[at];
      return (statement.scope == kNowhere || known.contains(after.full_name(statement.scope))) &&
             !is_import(after.spelling(statement));
    };
    return std::ranges::any_of(hunk.removed, mattered) || std::ranges::any_of(hunk.added, matters);
  });
}

bool is_import(std::string_view spelling) {
  return std::ranges::any_of(
      std::array{"import[ {(\"*]*", "from[ .]*import*", "use *", "pub use *", "#include*", "package *",
                 "export[{*]*", "__all__*", "module.exports={*", "const*=require(*", "var*=require(*"},
      [&](const char* pattern) { return glob_match(pattern, spelling); });
}

std::vector<Doubt> names_left_unused(const SourceChange& change) {
  std::vector<Doubt> doubts;
  if (change.hunks.empty()) return doubts;
  const auto earlier = by_full_name(change.before);
  for (const auto& [name, namesakes] : by_full_name(change.after)) {
    const auto old = earlier.find(name);
    const SourceDefinition& function = *namesakes.front();
    if (!function.is_function || namesakes.size() > 1 || old == earlier.end() || old->second.size() > 1)
      continue;
    // An inner function's names are looked at with those of the outermost.
    if (change.after.scope_of(function.first_line) != &function) continue;
    const NameUses was = uses_in(change.before, *old->second.front());
    for (const auto& [variable, line] : uses_in(change.after, function).unread) {
      if (!was.read.contains(variable) || variable.starts_with('_') || is_among(variable, " self cls "))
        continue;
      doubts.push_back(
          {change.after.path, line + 1,
           fmt::format("`{}` no longer uses `{}`", one_line(function.name), one_line(variable))});
    }
  }
  return doubts;
}

}  // namespace helix::workspace
