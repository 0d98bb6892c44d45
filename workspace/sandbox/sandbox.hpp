#pragma once

/// Commands under bubblewrap. Call from a thread that outlives the command: the sandbox dies with it.

#include <memory>

#include "protocol/grants.hpp"
#include "workspace/git/checkout.hpp"
#include "workspace/git/worktree.hpp"

namespace helix::workspace {

/// Throws `capability_not_supported`, saying how to fix it, if bubblewrap does not work here.
void require_sandbox();

/// The variables of `env` that pick toolchains. Every sandbox gets them, and none holds a secret.
Env toolchain_env(const Env& env);

/// Those of them that mean the same on any machine: the locale, flags and pinned versions, but no folder.
Env portable_env(const Env& env);

struct SandboxOptions {
  fs::path data_dir;
  Env env;  ///< the caller's whole environment; only an allow-list of it gets in
  Grants grants;
  bool unsandboxed = false;  ///< only when the user asks
  SandboxLimits limits;
};

struct Command {
  std::string script;  ///< for `bash -c`
  std::string folder;  ///< where to run, relative to the root
  Env env;             ///< added to the sandbox's own
  ProcessLimits limits;
  std::function<void()> on_asleep;  ///< called once, if the command comes to use no processor
};

enum class SandboxMode {
  attempt,  ///< writes to dependency folders last from one command to the next
  fresh,    ///< for validation: they are thrown away after each command
};

/// A view of the machine for one attempt or one validation. Its home, /tmp and git state start empty
/// and last as long as it does. One command runs at a time.
class Sandbox {
 public:
  /// An empty scratch folder with the toolchains, and no repository.
  explicit Sandbox(const SandboxOptions& options);
  Sandbox(Sandbox&&) noexcept;
  Sandbox& operator=(Sandbox&&) noexcept;
  ~Sandbox();

  /// Runs a command, and leaves no process. Granted secrets are masked in the output. A failure, a
  /// timeout, a stop and a limit that is passed are all results. The output's last line names that limit.
  ProcessResult run(const Command& command, const std::stop_token& stop = {});

  /// The worktree or scratch folder, and the path at which commands see it.
  const Folder& files() const;
  const fs::path& root() const;
  /// Is a path of `files` covered by a dependency folder or a submodule, so that commands see something else?
  bool is_covered(const std::string& path) const;
  /// A folder for giving commands files that they cannot change, and the path at which they see it.
  const Folder& inputs() const;
  fs::path inputs_path() const;
  /// A folder in which commands can leave reports, and the path at which they see it.
  const Folder& reports() const;
  fs::path reports_path() const;
  /// The variables that commands get.
  const Env& env() const;

 private:
  friend class SandboxFactory;
  struct State;
  explicit Sandbox(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

/// Works out once what the sandboxes of a mission may see. It must outlive them. After `setup`, any
/// thread may call it.
class SandboxFactory {
 public:
  /// Throws as `require_sandbox` does, and `invalid_params` for a grant that names nothing.
  SandboxFactory(const Checkout& checkout, SandboxOptions options, const std::stop_token& stop = {});
  /// For a checkout on another machine. Nothing at `root` is read, so only `setup` supplies dependencies, and
  /// no files can be granted.
  SandboxFactory(fs::path root, std::string subfolder, SandboxOptions options);
  ~SandboxFactory();

  /// Runs the repository's `setup` command, with the network if that is granted. If it succeeds, what it
  /// installed is seen by every sandbox opened later. The worktree is reset afterwards.
  ProcessResult setup(Worktree& worktree, const Command& command, const std::stop_token& stop = {});

  struct Reinstalled {
    ProcessResult result;
    std::unique_ptr<SandboxFactory>
        sandboxes;  ///< with this factory's grants, and what the command installed
  };
  /// As `setup`, for a change's own manifests, and leaving this factory as it is. The command gets the
  /// network and no other grant. Nothing if the network is not granted.
  std::optional<Reinstalled> reinstall(Worktree& worktree, const Command& command,
                                       const std::stop_token& stop = {}) const;

  /// A sandbox with the worktree, which must outlive it, at the checkout's own path. Open a new one after
  /// each `Worktree::reset`; the two together give empty build folders and fresh caches. `extra` holds a
  /// strategy's own grants.
  Sandbox open(Worktree& worktree, SandboxMode mode, const Grants& extra = {}) const;

  /// The untracked paths, relative to the root, that sandboxes supply, such as `.venv` and `node_modules`.
  std::vector<std::string> supplied() const;
  /// Changes when the variables, toolchains, installed dependencies or setup do: a key for baselines.
  std::string fingerprint() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace helix::workspace
