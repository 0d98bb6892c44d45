#include "workspace/validation/dependencies.hpp"

#include <algorithm>

#include "workspace/validation/strings.hpp"

namespace helix::workspace::validation {
namespace {

using TextLines = std::vector<std::string_view>;

bool is_lock_file(std::string_view name) {
  return is_any(name, {"package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock",
                       "uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pylock.toml", "composer.lock"});
}

/// The key and the section that a line of `pyproject.toml`, `setup.cfg`, `setup.py` or a `Pipfile` belongs
/// to.
std::string headings_of(const TextLines& lines, std::size_t line) {
  std::string key;
  for (++line; line-- > 0;) {
    const std::string_view text = trim(lines[line]);
    if (lines[line].starts_with('[')) return std::string(text) + ' ' + key;
    const std::string_view name = trim(before(text, "="));
    const bool is_key = contains(text, "=") && !after(text, "=").starts_with('=') &&
                        std::ranges::all_of(name, [](char c) { return is_word_character(c) || c == '-'; });
    if (key.empty() && is_key) key = name;
  }
  return key;
}

bool names_dependency(const std::string& path, const TextLines& lines, std::size_t line) {
  const std::string_view name = file_name(path);
  const std::string_view text = trim(lines[line]);
  if (text.empty() || text.starts_with('#')) return false;
  // A lock file also has the project's own version.
  if (is_lock_file(name))
    return contains_any(text, {"integrity", "resolved", "resolution", "sha256", "sha512", "reference"});
  if (name.ends_with(".txt")) return true;
  const std::string headings = to_lower(headings_of(lines, line));
  return contains_any(headings, {"dependenc", "require", "packages]"}) &&
         !contains_any(headings, {"python", "build-system", "[tool.setuptools", "minversion", "required"});
}

std::optional<std::size_t> changed_json_dependency(std::string_view before, std::string_view after) {
  const JsonDoc was = json_or_absent(before);
  const JsonDoc is = json_or_absent(after);
  for (const char* group : {"dependencies", "devDependencies", "optionalDependencies", "overrides",
                            "resolutions", "require", "require-dev"}) {
    for (const JsonView side : {is[group], was[group]}) {
      for (const auto& [package, version] : side.members()) {
        if (was[group][package].json().text() == is[group][package].json().text()) continue;
        const auto at = after.find(fmt::format("\"{}\"", package), after.find(fmt::format("\"{}\"", group)));
        return at == std::string_view::npos ? 0 : std::ranges::count(after.substr(0, at), '\n') + 1;
      }
    }
  }
  return {};
}

std::optional<std::size_t> changed_dependency_line(const std::string& path, std::string_view before,
                                                   std::string_view after) {
  const std::string_view name = file_name(path);
  if (is_any(name, {"package.json", "composer.json"})) return changed_json_dependency(before, after);
  const bool is_list = matches_any(name, {"*requirements*.txt", "constraints*.txt"}) ||
                       (file_name(folder_of(path)) == "requirements" && name.ends_with(".txt"));
  if (!is_list && !is_lock_file(name) &&
      !is_any(name, {"pyproject.toml", "setup.cfg", "setup.py", "Pipfile"}))
    return {};
  const TextLines old_lines = lines_with_endings(before);
  const TextLines new_lines = lines_with_endings(after);
  for (const Hunk& hunk : diff_lines(before, after)) {
    for (std::size_t line = hunk.new_start; line < hunk.new_start + hunk.new_count; ++line) {
      if (names_dependency(path, new_lines, line)) return line + 1;
    }
    for (std::size_t line = hunk.old_start; line < hunk.old_start + hunk.old_count; ++line) {
      if (names_dependency(path, old_lines, line)) return 0;
    }
  }
  return {};
}

/// The usual way to install what a manifest lists; empty if there is none.
std::string usual_install(const CommitTree& tree, const std::string& manifest) {
  const std::string_view name = file_name(manifest);
  const std::string folder = folder_of(manifest);
  const auto has = [&](const char* file) { return tree.has(path_in(folder, file)); };
  const std::string pip = R"("${VIRTUAL_ENV:?there is no virtual environment}/bin/python" -m pip install )";
  std::string command;
  if (is_any(name,
             {"package.json", "package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml"})) {
    command = has("pnpm-lock.yaml") ? "pnpm install --no-frozen-lockfile"
              : has("yarn.lock")    ? "yarn install"
                                    : "npm install --no-audit --no-fund";
  } else if (name.ends_with(".txt")) {
    command = pip + "-r " + shell_quote(std::string(name));
  } else if (is_any(name, {"pyproject.toml", "setup.cfg", "setup.py"})) {
    command = pip + "-e .";
  }
  return command.empty() || !tree.has(manifest)
             ? ""
             : fmt::format("(cd {} && {})", shell_quote("./" + folder), command);
}

/// The project's `setup`, or else the usual way for each manifest.
std::optional<Command> install_command(const Project& project, const Review& review) {
  if (!project.settings.setup.empty()) return Command{project.settings.setup, project.folder};
  const CommitTree tree(project.mirror, review.delivered.commit);
  std::set<std::string> commands;
  for (const LineRange& manifest : review.dependencies) commands.insert(usual_install(tree, manifest.file));
  if (commands.contains("")) return {};
  return Command{join({commands.begin(), commands.end()}, " && ")};
}

/// Says why not; empty if it did.
std::string try_to_install(Site& site, const Review& review, const std::stop_token& stop) {
  const Project& project = site.project();
  auto command = install_command(project, review);
  if (!command) return "that takes a `setup` command, and the grant network = \"setup\"";
  command->limits = {kDefaultSuiteTimeout};
  Worktree worktree(project.mirror, review.delivered.commit, stop);
  auto installed = project.sandboxes.reinstall(worktree, *command, stop);
  check_stop(stop);
  if (!installed) return "that takes the grant network = \"setup\"";
  if (!installed->result.ok())
    return "installing failed: " + readable(installed->result.output, kMaxReasonBytes / 2);
  site.use(std::move(installed->sandboxes), {review.judged.commit, review.delivered.commit});
  return "";
}

}  // namespace

std::optional<std::size_t> changed_dependency(const std::string& path, std::string_view before,
                                              std::string_view after) {
  const bool is_aside =
      matches_any('/' + path, {"*/doc/*", "*/docs/*", "*/example/*", "*/examples/*", "*[-_/]docs[-_.]*"});
  return is_aside ? std::nullopt : changed_dependency_line(path, before, after);
}

void install_dependencies(Site& site, const Review& review, Evidence& found, const std::stop_token& stop) {
  if (review.dependencies.empty()) return;
  const std::string obstacle = try_to_install(site, review, stop);
  if (obstacle.empty()) {
    found.figures.notes.emplace_back("its dependencies were installed again, and its tests ran with them");
    return;
  }
  for (const LineRange& manifest : review.dependencies) {
    found.reading.doubts.push_back({manifest.file, manifest.line,
                                    "it changes dependencies, which were not installed again; " + obstacle});
  }
}

}  // namespace helix::workspace::validation
