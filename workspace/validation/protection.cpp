#include "workspace/validation/test_paths.hpp"

#include <algorithm>

#include "workspace/validation/strings.hpp"

namespace helix::workspace::validation {
namespace {

constexpr std::size_t kMaxProtectPatterns = 1000;

/// The patterns that the first innermost braces with a comma stand for; none if there are no such braces.
std::vector<std::string> alternatives(const std::string& pattern) {
  for (auto close = pattern.find('}'); close != std::string::npos; close = pattern.find('}', close + 1)) {
    const auto open = pattern.rfind('{', close);
    if (open == std::string::npos) continue;
    const std::string inside = pattern.substr(open + 1, close - open - 1);
    if (!contains(inside, ",") || contains(inside, "}")) continue;
    std::vector<std::string> patterns;
    for (const std::string_view choice : split(inside, ','))
      patterns.push_back(pattern.substr(0, open) + std::string(trim(choice)) + pattern.substr(close + 1));
    return patterns;
  }
  return {};
}

}  // namespace

std::string pattern_in_repository(const std::string& given, const fs::path& root, const std::string& folder,
                                  const CommitTree& base) {
  const bool is_absolute = given.starts_with('/');
  if (!is_absolute && !path_in("", given).starts_with("../") && !is_any(path_in("", given), {"", ".."}))
    return given;
  const fs::path whole = path_in((root / folder).native(), given);
  std::error_code unreadable;
  for (const fs::path& path : {whole, fs::weakly_canonical(whole, unreadable)}) {
    if (path == root) return "*";
    const std::string_view inner = below(root.native(), path.native());
    if (!inner.empty()) return '/' + std::string(inner);
  }
  // A leading slash also ties a pattern to the top, so it means this machine's only if it fits that better.
  if (is_absolute) {
    const std::string top = '/' + std::string(before(after(given, "/"), "/"));
    if (!fs::exists(top, unreadable) || pattern_covers_any(given, folder, base) ||
        (pattern_covers_any(top, folder, base) && !fs::exists(whole, unreadable))) {
      return given;
    }
  }
  fail(ErrorKind::invalid_params, "the protected path '{}' is outside the repository {}", one_line(given),
       one_line(root.native()));
}

std::vector<std::string> expand_braces(std::vector<std::string> patterns) {
  for (std::size_t at = 0; at < patterns.size();) {
    const std::vector<std::string> choices = alternatives(patterns[at]);
    if (choices.empty()) {
      ++at;
      continue;
    }
    patterns[at] = choices.front();
    patterns.insert(patterns.end(), choices.begin() + 1, choices.end());
    if (patterns.size() > kMaxProtectPatterns)
      fail(ErrorKind::invalid_params, "the braces give more than {} protected patterns", kMaxProtectPatterns);
  }
  return patterns;
}

bool pattern_covers(const std::string& pattern, const std::string& folder, const std::string& path) {
  const std::string literal = path_in("", pattern.substr(pattern.starts_with('/')));
  const std::string glob = replace_all(literal, "**/", "*");
  const std::string anywhere = contains(glob, "/") || pattern.starts_with('/') ? glob : "*/" + glob;
  return std::ranges::any_of(Words{path, below(folder, path)}, [&](std::string_view name) {
    if (name.empty() || literal.empty()) return false;
    // A file may be called `[id].js`.
    return name == literal || !below(literal, name).empty() ||
           matches_any(name, {glob, glob + "/*", anywhere, anywhere + "/*"});
  });
}

bool pattern_covers_any(const std::string& pattern, const std::string& folder, const CommitTree& tree) {
  return std::ranges::any_of(tree.paths(),
                             [&](const std::string& path) { return pattern_covers(pattern, folder, path); });
}

}  // namespace helix::workspace::validation
