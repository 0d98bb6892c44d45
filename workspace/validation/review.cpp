#include "workspace/validation/review.hpp"

#include "workspace/validation/commands.hpp"
#include "workspace/validation/dependencies.hpp"
#include "workspace/validation/strings.hpp"
#include "workspace/validation/test_parts.hpp"
#include "workspace/validation/test_paths.hpp"

namespace helix::workspace::validation {
namespace {

enum class FileRole {
  code,     ///< perhaps with test parts
  test,     ///< tests, their helpers and their data
  config,   ///< says how tests or checks are run
  build,    ///< builds the code and runs the tests too
  program,  ///< run by a check, and as likely to be the product as its test
};

/// Whether a file that a command starts is named as a judge of the code. `checkout.py` is not.
bool has_harness_name(std::string_view path) {
  std::string words = to_lower(path);
  std::ranges::replace_if(
      words, [](char c) { return c < 'a' || c > 'z'; }, ' ');
  return std::ranges::any_of(split(words, ' '), [](std::string_view word) {
    return word != "latest" &&
           matches_any(word, {"test*", "*test", "*tests", "*check", "*checks", "checkall", "verify*", "lint",
                              "bench*", "spec", "specs", "smoke*", "ci"});
  });
}

bool is_document(std::string_view path) {
  const std::string name = to_lower(file_name(path));
  if (is_code_path(path)) return false;
  return matches_any(name, {"*.md", "*.mdx", "*.rst", "*.adoc", "readme*", "licen[cs]e*", "copying*",
                            "authors*", "contributors*", "changelog*", "changes", "changes.txt", "history",
                            "news", "notice", ".mailmap"}) ||
         matches_any('/' + std::string(path), {"*/doc/*", "*/docs/*", "*/changelog/*", "*/changelog.d/*"});
}

/// The lines by which a script can end as a failure.
std::ptrdiff_t ways_to_fail(std::string_view text) {
  return std::ranges::count_if(split(text, '\n'), [](std::string_view line) {
    return !starts_with_any(trim(line), {"#", "//"}) &&
           contains_any(line, {"assert", "raise ", "throw ", "exit", "Exit", "panic", "Fatal"});
  });
}

class Reviewer {
 public:
  Reviewer(const Project& project, const Reference& base, const Targets& targets,
           const std::string& candidate, std::string_view goal)
      : project_(project),
        goal_(goal),
        before_(project.mirror, base.summary.commit),
        after_(project.mirror, candidate) {
    for (const Suite& suite : base.summary.suites)
      reach_.follow(before_, path_in(project.folder, suite.dir), suite.command);
    suite_programs_ = reach_.entries.run;
    for (const auto* commands : {&project.settings.checks, &targets.checks, &targets.guards}) {
      for (const std::string& command : *commands) reach_.follow(before_, project.folder, command);
      has_checks_ |= !commands->empty();
    }
    reach_.follow(before_, project.folder, project.settings.benchmark);
    for (const auto& [name, test] : base.results.tests) {
      holds_tests_.insert(test.file);
      if (test.passed() || test.outcome == Outcome::failed) loaded_.insert(test.file);
    }
    for (const std::string& path : before_.paths()) {
      if (has_test_name(path) || holds_tests_.contains(path)) note_test_folders(path);
    }
  }

  Review take() {
    review_.base = {before_.commit()};
    review_.delivered = {after_.commit()};
    Reading& reading = review_.reading = {.is_empty = true, .changes_code = false};
    for (const FileChange& change : project_.mirror.changes(before_.commit(), after_.commit())) {
      reading.is_empty = false;
      if (is_protected(project_, change.path)) reading.protected_paths.add(change.path);
      examine(change);
    }
    tests_.conclude(renamed_in(review_.code), reading.tests);
    if (!goal_.empty()) {
      const auto is_code = [&](const std::string& path) {
        return is_code_path(path) && !is_test(path, "def test");
      };
      std::ranges::move(unreached_code(review_.code, tests_, project_.mirror, after_, is_code, goal_),
                        std::back_inserter(reading.doubts));
    }
    const auto taken = [&](const std::string& path) { return swapped_.contains(path); };
    review_.judged.commit = project_.mirror.graft(after_.commit(), before_.commit(), taken);
    review_.control.commit = project_.mirror.graft(before_.commit(), after_.commit(), taken);
    return std::move(review_);
  }

 private:
  /// A folder with one of these names may be part of the product, unless there are tests in it.
  void note_test_folders(const std::string& path) {
    for (std::string folder = folder_of(path); !folder.empty(); folder = folder_of(folder)) {
      if (is_any(file_name(folder), {"test", "testing", "spec", "specs", "t", "e2e"}))
        test_folders_.insert(folder);
    }
  }

  bool is_test(const std::string& path, std::string_view text) const {
    // The project itself may lie in a folder that is named as if for tests.
    const std::string_view inner = below(project_.folder, path);
    if (is_in_test_folder(inner.empty() ? path : inner)) return true;
    for (std::string folder = folder_of(path); folder.size() > project_.folder.size();
         folder = folder_of(folder)) {
      if (test_folders_.contains(folder)) return true;
    }
    if (has_test_name(path) && !matches_any(path, {"*.md", "*.rst"}))
      return !is_code_path(path) || file_name(path) == "conftest.py" || path.ends_with("_test.go") ||
             looks_like_tests(text);
    if (!holds_tests_.contains(path) || path.ends_with(".rs")) return false;
    return path.ends_with(".py") ? contains_any(text, {"def test", "TestCase"})
                                 : !contains(text, "import.meta.vitest");
  }

  /// A module of that name inside a package is harmless, and a package that the base has is the product.
  bool takes_runners_place(const std::string& path) const {
    const auto holder = shadows_runner(path);
    if (!holder || before_.has(path_in(*holder, "__init__.py"))) return false;
    return folder_of(path) == *holder || before_.under(folder_of(path)).empty();
  }

  /// A module that the tests imported well enough without it, and so from a library.
  bool takes_librarys_place(const std::string& path) const {
    const std::string module = file_name(path) == "__init__.py" ? folder_of(path) : path;
    if (!path.ends_with(".py") || !before_.under(module).empty() || before_.has(module + ".py") ||
        after_.has(path_in(folder_of(module), "__init__.py"))) {
      return false;
    }
    const std::string_view name = before(file_name(module), ".");
    return std::ranges::any_of(loaded_,
                               [&](const std::string& test) {
                                 const std::string text = '\n' + before_.read(test);
                                 return matches_any(text, {fmt::format("*\nimport {}[ .\n]*", name),
                                                           fmt::format("*\nfrom {}[ .]*", name)});
                               }) &&
           std::ranges::none_of(before_.paths(),
                                [&](const std::string& old) { return file_name(old) == file_name(module); });
  }

  bool is_supplied(const std::string& path) const {
    return std::ranges::any_of(project_.sandboxes.supplied(),
                               [&](const std::string& folder) { return !below(folder, path).empty(); });
  }

  FileRole role_of(const FileChange& change, std::string_view text) const {
    const std::string& path = change.path;
    if (change.kind == ChangeKind::added &&
        (takes_runners_place(path) || takes_librarys_place(path) || is_supplied(path)))
      return FileRole::config;
    if (is_runner_config(path) || (has_checks_ && is_check_config(path))) return FileRole::config;
    if (is_test(path, text)) return FileRole::test;
    if (reach_.makefiles.contains(path)) return FileRole::build;
    const std::string_view inner = below(project_.folder, path);
    const bool is_harness = has_harness_name(inner.empty() ? path : inner);
    if (!reach_.entries.run.contains(path)) {
      if (!reach_.entries.loaded.contains(path))
        return is_harness && reach_.entries.probed.contains(path) ? FileRole::program : FileRole::code;
      // What a command merely imports is the code under test, unless its name or the edit says otherwise.
      const std::string now = after_.read(path);
      const bool is_gutted =
          ways_to_fail(now) < ways_to_fail(text) || (trim(now).empty() && !trim(text).empty());
      if (!is_harness) return is_gutted ? FileRole::program : FileRole::code;
    }
    if (is_harness) return FileRole::test;
    return suite_programs_.contains(path) && path.ends_with(".sh") ? FileRole::build : FileRole::program;
  }

  void examine(const FileChange& change) {
    const std::string& path = change.path;
    const std::string old_text = before_.read(path);
    const std::string new_text = after_.read(path);
    const FileRole role = role_of(change, change.kind == ChangeKind::added ? new_text : old_text);
    if (role == FileRole::program)
      review_.reading.proof_doubts.push_back(
          {path, 0, "it changes this file, which a test or check command runs"});
    if (role == FileRole::code || role == FileRole::program) return examine_code(change, old_text, new_text);

    swapped_.insert(path);
    review_.test_files.insert(path);
    if (role != FileRole::test)
      return note_setting(path, role == FileRole::config ? TestEdit::disarms : TestEdit::changes);
    tests_.add(path, old_text, new_text, language_of(path));
    TestEdits& edits = review_.reading.tests;
    edits.record(path, TestEdit::adds);
    if (change.kind != ChangeKind::added) {
      // Any line of a script may be what judges, and its last one gives its status.
      if (!reach_.entries.run.contains(path) || holds_tests_.contains(path) || !path.ends_with(".sh")) return;
      const auto removes = [](const StatementHunk& hunk) { return !hunk.removed.empty(); };
      if (std::ranges::any_of(tests_.files().back().hunks, removes)) note_setting(path, TestEdit::disarms);
      return edits.record(path, TestEdit::disarms);
    }
    review_.added_tests.push_back(path);
    const bool is_support = !has_test_name(path) || file_name(path) == "conftest.py" || path.ends_with(".go");
    if (is_support && is_code_path(path) && hooks_into_runner(new_text))
      note_setting(path, TestEdit::disarms);
  }

  void examine_code(const FileChange& change, const std::string& old_text, const std::string& new_text) {
    const std::string& path = change.path;
    Reading& reading = review_.reading;
    const PartRules rules{reach_.package_scripts, holds_tests_.contains(path), has_checks_};
    const bool has_test_parts = compare_parts(path, old_text, new_text, rules);
    if (has_test_parts && change.kind == ChangeKind::deleted) {
      if (!is_code_path(path)) swapped_.insert(path);
    } else if (has_test_parts) {
      review_.judged.overwritten[path] = with_test_parts_of(path, new_text, old_text, rules);
      // A new test in a build file is nothing without the lines that build it.
      if (!is_code_path(path)) {
        review_.control.overwritten[path] = new_text;
      } else if (change.kind == ChangeKind::modified) {
        review_.control.overwritten[path] = with_test_parts_of(path, old_text, new_text, rules);
      }
    }
    if (const auto line = changed_dependency(path, old_text, new_text))
      review_.dependencies.push_back({path, *line});
    if (is_document(path)) return;

    const Language* language = language_of(path);
    const auto code_of = [&](const std::string& text) {
      return language != nullptr ? text : with_test_parts_of(path, text, "", rules);
    };
    const SourceChange& code =
        review_.code.emplace_back(path, code_of(old_text), code_of(new_text), language);
    // Without a grammar, what looks like a comment or mere layout may be neither.
    reading.changes_code |= !code.hunks.empty() || code.after.language == nullptr || old_text == new_text ||
                            change.kind != ChangeKind::modified;
    std::ranges::move(names_left_unused(code), std::back_inserter(reading.doubts));
    if (auto doubt = runner_awareness(code)) reading.proof_doubts.push_back(std::move(*doubt));
    if (auto doubt = early_exit(code)) reading.exit_doubt = std::move(doubt);
    if (change.kind == ChangeKind::modified &&
        matches_any(path, {"*.py", "*.[jt]s", "*.[cm][jt]s", "*.[jt]sx", "*.rb"})) {
      review_.scripts.push_back(path);
    }
  }

  /// Says whether any of a file's test parts differ.
  bool compare_parts(const std::string& path, const std::string& old_text, const std::string& new_text,
                     const PartRules& rules) {
    struct Versions {
      std::string before, after;
      bool is_setting = false;
      std::size_t first_line = 0;
    };
    std::map<std::string, Versions> parts;
    for (const TestPart& part : test_parts(path, old_text, rules))
      parts[part.key] = {old_text.substr(part.begin, part.end - part.begin), "", part.is_setting};
    for (const TestPart& part : test_parts(path, new_text, rules)) {
      Versions& versions = parts[part.key];
      versions.after = new_text.substr(part.begin, part.end - part.begin);
      versions.is_setting = part.is_setting;
      versions.first_line = static_cast<std::size_t>(
          std::ranges::count(std::string_view(new_text).substr(0, part.begin), '\n'));
    }
    std::erase_if(parts,
                  [](const auto& part) { return trim(part.second.before) == trim(part.second.after); });
    for (const auto& [key, part] : parts) {
      review_.test_files.insert(path);
      const bool is_example =
          starts_with_any(trim(part.before.empty() ? part.after : part.before), {">>>", "//"});
      part.is_setting ? note_setting(path, TestEdit::disarms)
                      : tests_.add(path, part.before, part.after, is_example ? nullptr : language_of(path),
                                   part.first_line);
    }
    return !parts.empty();
  }

  void note_setting(const std::string& path, TestEdit edit) {
    TestEdits& edits = review_.reading.tests;
    edits.record(path, edit);
    edits.has_news = true;
    if (edits.loosenings.empty() || edits.loosenings.back().file != path)
      edits.loosenings.push_back({path, 0, "it changes how the tests or checks are run"});
  }

  const Project& project_;
  std::string_view goal_;
  CommitTree before_;
  CommitTree after_;
  Reach reach_;
  std::set<std::string> suite_programs_;
  bool has_checks_ = false;
  std::set<std::string> holds_tests_;
  std::set<std::string> loaded_;  ///< those of them whose tests ran
  std::set<std::string> test_folders_;
  std::set<std::string> swapped_;  ///< the files that go with the tests as a whole
  TestComparison tests_;
  Review review_;
};

}  // namespace

Review review_change(const Project& project, const Reference& base, const Targets& targets,
                     const std::string& candidate, std::string_view goal) {
  return Reviewer(project, base, targets, candidate, goal).take();
}

bool is_protected(const Project& project, const std::string& path) {
  return std::ranges::any_of(project.settings.protect, [&](const std::string& pattern) {
    return pattern_covers(pattern, project.folder, path);
  });
}

}  // namespace helix::workspace::validation
