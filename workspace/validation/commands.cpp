#include "workspace/validation/commands.hpp"

#include <algorithm>

#include "workspace/validation/strings.hpp"

namespace helix::workspace::validation {
namespace {

using Arguments = std::vector<std::string>;

constexpr std::size_t kMaxReachBytes = 200'000;

/// The simple commands of a script, as words without their quotes, leading variables or comments.
/// The script ends with a line break.
std::vector<SimpleCommand> simple_commands(std::string_view script) {
  std::vector<SimpleCommand> commands(1);
  std::string word;
  bool in_comment = false;
  for (std::size_t at = 0; at < script.size(); ++at) {
    const char c = script[at];
    in_comment = c != '\n' && (in_comment || (c == '#' && word.empty()));
    const std::string_view here(&c, 1);
    if (in_comment || contains("\"'$@(){}", here)) continue;
    if (!contains(" \t\r\n;&|`", here)) {
      word += c;
      continue;
    }
    const bool is_prefix =
        commands.back().words.empty() &&
        (contains(word, "=") || is_any(word, {"exec", "env", "time", "if", "then", "do", "!"}));
    if (!word.empty() && !is_prefix) {
      commands.back().words.push_back(word);
      commands.back().rests.push_back(script.substr(at));
    }
    word.clear();
    if (!contains(" \t", here) && !commands.back().words.empty()) commands.emplace_back();
  }
  commands.pop_back();
  return commands;
}

class Follower {
 public:
  Follower(const CommitTree& tree, Reach& reach) : tree_(tree), reach_(reach) {}

  void follow(std::string folder, std::string_view script) {
    if (reach_.words.size() > kMaxReachBytes || !seen_.emplace(folder, script).second) return;
    const std::string joined = replace_all(std::string(script), "\\\n", " ") + '\n';
    for (const SimpleCommand& command : simple_commands(joined)) {
      const Arguments& words = command.words;
      const std::string program = to_lower(file_name(words.front()));
      if (is_any(program, {"echo", "printf", "pip", "pip3"})) continue;
      for (const std::string& word : words) reach_.words += to_lower(file_name(word)) + ' ';
      if (program == "cd" && words.size() > 1) {
        folder = path_in(folder, words[1]);
      } else if (is_any(program,
                        {"npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all", "turbo", "lerna"})) {
        follow_package(folder, words);
        if (program == "bun") follow_program(folder, command);
      } else if (program == "make") {
        follow_make(folder, words);
      } else {
        follow_program(folder, command);
      }
    }
  }

 private:
  void follow_package(const std::string& folder, const Arguments& words) {
    const bool reaches_members = std::ranges::any_of(words, [](const std::string& word) {
      return matches_any(word, {"-r", "--recursive", "-w", "-ws", "*workspace*", "--filter*", "--prefix*",
                                "turbo", "lerna"});
    });
    for (const std::string& path :
         reaches_members ? tree_.under(folder) : Arguments{path_in(folder, "package.json")}) {
      if (file_name(path) != "package.json") continue;
      const JsonDoc package = tree_.read_json(path);
      for (const std::string& word : words) {
        const std::string_view wanted = word == "t" ? "test" : std::string_view(word);
        for (const auto& [name, script] : package["scripts"].members()) {
          if (!glob_match(wanted, name)) continue;
          for (const std::string& each :
               {fmt::format("pre{}", name), std::string(name), fmt::format("post{}", name)}) {
            reach_.package_scripts.insert(each);
            follow(folder_of(path), package["scripts"][each].view());
          }
        }
      }
    }
  }

  void follow_make(std::string folder, const Arguments& words) {
    const auto change = std::ranges::find(words, "-C");
    if (change != words.end() && change + 1 != words.end()) folder = path_in(folder, change[1]);
    for (const char* name : {"GNUmakefile", "makefile", "Makefile"}) {
      const std::string path = path_in(folder, name);
      reach_.makefiles.insert(path);
      const std::string text = replace_all(tree_.read(path), "\\\n", " ");
      std::string recipes;
      bool wanted = false;
      for (const std::string_view line : split(text, '\n')) {
        if (line.starts_with('\t')) {
          if (wanted) recipes += std::string(line) + '\n';
        } else if (contains(line, ":") && !contains(line, "=")) {
          wanted = std::ranges::any_of(split(before(line, ":"), ' '),
                                       [&](auto target) { return std::ranges::count(words, target) > 0; });
          if (wanted) recipes += fmt::format("make {}\n", after(line, ":"));
        }
      }
      follow(folder, recipes);
    }
  }

  void follow_program(const std::string& folder, const SimpleCommand& command) {
    EntryPoints found = entry_points(tree_, folder, command);
    reach_.entries.loaded.merge(found.loaded);
    reach_.entries.probed.merge(found.probed);
    for (const std::string& path : found.run) {
      reach_.entries.run.insert(path);
      const std::string text = tree_.read(path);
      const bool is_shell = path.ends_with(".sh") || glob_match("#!*sh*", before(text, "\n"));
      if (is_shell && !is_any(file_name(path), {"gradlew", "mvnw"})) follow(folder, text);
    }
  }

  const CommitTree& tree_;
  Reach& reach_;
  std::set<std::pair<std::string, std::string>> seen_;
};

}  // namespace

void Reach::follow(const CommitTree& tree, const std::string& folder, std::string_view command) {
  Follower(tree, *this).follow(folder, command);
}

}  // namespace helix::workspace::validation
