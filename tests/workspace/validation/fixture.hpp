#pragma once

#include <boost/test/unit_test.hpp>

#include "tests/workspace/fixture.hpp"
#include "workspace/validation/validator.hpp"

namespace helix::workspace {

/// Paths and contents. `kDeleted` as the content removes the file.
using Files = std::map<std::string, std::string>;
inline const std::string kDeleted = "<deleted>";

inline Files operator+(Files files, const Files& more) {
  for (const auto& [path, text] : more) files[path] = text;
  return files;
}

/// A user's repository, and a validator for changes to it.
struct Trial {
  explicit Trial(const Files& files, RepoSettings given = {}) : settings(std::move(given)) {
    user.commit(files);
  }

  /// Adds the toolchains of whoever runs the tests to the system's own.
  void use_toolchains() {
    const Env own = current_env();
    user.env["PATH"] += ':' + env_value(own, "PATH");
    user.env["RUSTUP_HOME"] =
        own.contains("RUSTUP_HOME") ? own.at("RUSTUP_HOME") : env_value(own, "HOME") + "/.rustup";
  }

  Validator& validator() {
    if (!validator_) {
      base = user.start().commit;
      const Checkout checkout(user.root / subfolder, user.env);
      sandboxes.emplace(checkout, SandboxOptions{user.data, user.env, grants, unsandboxed});
      validator_.emplace(user.mirror(), *sandboxes, subfolder, settings);
    }
    return *validator_;
  }
  /// As after a restart.
  void reopen() { validator_.reset(); }

  Baseline baseline() {
    Validator& own = validator();
    return own.baseline(base);
  }
  Targets targets(const TargetRequest& request = {}) {
    Validator& own = validator();
    return own.targets(base, request);
  }

  std::string commit(const Files& change) {
    validator();
    Worktree worktree(user.mirror(), base);
    for (const auto& [path, text] : change)
      text == kDeleted ? worktree.files().remove(path) : worktree.files().write(path, text);
    return worktree.snapshot("A candidate");
  }

  Validation validate(const Files& change, const TargetRequest& request = {}) {
    const Targets wanted = targets(request);
    const std::string candidate = commit(change);
    return validator().validate(base, candidate, wanted);
  }

  UserRepo user;
  RepoSettings settings;
  std::string subfolder;
  Grants grants;
  bool unsandboxed = false;
  std::string base;
  std::optional<SandboxFactory> sandboxes;

 private:
  std::optional<Validator> validator_;
};

/// Holds if the verdict is this one, for a reason that says `why`.
inline boost::test_tools::predicate_result is(Verdict verdict, const Validation& result,
                                              std::string_view why = "") {
  boost::test_tools::predicate_result holds(result.verdict == verdict &&
                                            result.reason.find(why) != std::string::npos);
  holds.message() << to_json(result).text();
  return holds;
}
inline auto verified(const Validation& result) { return is(Verdict::verified, result); }
inline auto tested(const Validation& result) { return is(Verdict::tested, result); }
inline auto unverified(const Validation& result, std::string_view why) {
  return is(Verdict::unverified, result, why);
}
inline auto refused(const Validation& result, std::string_view why) {
  return is(Verdict::failed, result, why);
}

inline boost::test_tools::predicate_result says(const std::string& text, std::string_view part) {
  boost::test_tools::predicate_result holds(text.find(part) != std::string::npos);
  holds.message() << text;
  return holds;
}

/// A Python project whose `add` subtracts.
namespace calc {
inline const std::string kDouble = "def double(x):\n    return 2 * x\n";
inline const std::string kBuggy = "def add(a, b):\n    return a - b\n\n" + kDouble;
inline const std::string kFixed = "def add(a, b):\n    return a + b\n\n" + kDouble;
inline const std::string kRegressed = "def add(a, b):\n    return a + b\n\ndef double(x):\n    return x\n";
inline const std::string kImport = "from calc import add, double\n\n";
inline const std::string kTestAdd = "def test_add():\n    assert add(2, 3) == 5\n\n";
inline const std::string kTestDouble = "def test_double():\n    assert double(4) == 8\n\n";
inline const std::string kTests = kImport + kTestAdd + kTestDouble;
inline const Files kProject{{"calc.py", kBuggy}, {"tests/test_calc.py", kTests}};
inline const Files kFix{{"calc.py", kFixed}};
}  // namespace calc

}  // namespace helix::workspace
