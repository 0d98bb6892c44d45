#pragma once

#include "protocol/base/text.hpp"
#include "workspace/git/transfer.hpp"
#include "workspace/sandbox/sandbox.hpp"

namespace helix::workspace {

/// A user's machine in a temporary folder: a home, an empty repository and a data folder.
struct UserRepo {
  UserRepo() {
    write_file(home / ".gitconfig",
               "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"
               "[protocol \"file\"]\nallow = always\n[core]\nfsync = none\n");
    fs::create_directories(root);
    sh("git init -q");
  }

  /// Runs a script as the user, in `root`, and gives its trimmed output. Throws if any of it fails.
  std::string sh(const std::string& script) const {
    const ProcessResult result = run_process({{"bash", "-ec", script}, env, root});
    if (!result.ok()) fail(ErrorKind::internal, "`{}` failed: {}", script, result.output);
    return std::string(trim(result.output));
  }

  /// Writes files and commits everything.
  std::string commit(const std::map<std::string, std::string>& files,
                     const std::string& subject = "Change") const {
    for (const auto& [path, bytes] : files) write_file(root / path, bytes);
    return sh("git add -A; git commit -q --allow-empty -m " + shell_quote(subject) + "; git rev-parse HEAD");
  }

  /// The names, modes and bytes of everything in the checkout, `.git` included.
  std::string digest() const {
    return sh("(find . -printf '%p %m %l\\n'; find . -type f -exec sha1sum {} +) | sort | sha1sum");
  }

  Checkout checkout() const { return {root, env}; }
  Mirror mirror() const { return {data, root}; }
  Start start() const { return import_start(checkout(), mirror(), std::nullopt); }

  TempDir folder;
  fs::path home = folder.path() / "home";
  fs::path root = home / "my projé";
  fs::path data = home / ".local/share/helix";
  Env env{{"HOME", home}, {"PATH", "/usr/local/bin:/usr/bin:/bin"}, {"LANG", "C.UTF-8"}};
};

/// A worktree at the start of a mission on a repository, and a sandbox on it.
struct Workbench {
  explicit Workbench(const UserRepo& user, const Grants& grants = {}, bool unsandboxed = false)
      : start(user.start()),
        worktree(user.mirror(), start.commit),
        factory(user.checkout(), {user.data, user.env, grants, unsandboxed}),
        sandbox(factory.open(worktree, SandboxMode::attempt)) {}

  /// The trimmed output of a script in the sandbox.
  std::string sh(const std::string& script) {
    return std::string(trim(sandbox.run({.script = script}).output));
  }

  void reopen(const std::string& commit, SandboxMode mode) {
    worktree.reset(commit);
    sandbox = factory.open(worktree, mode);
  }

  Start start;
  Worktree worktree;
  SandboxFactory factory;
  Sandbox sandbox;
};

}  // namespace helix::workspace
