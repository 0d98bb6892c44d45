#pragma once

#include "workspace/files/scratch.hpp"
#include "workspace/sandbox/limits/disk_watch.hpp"
#include "workspace/sandbox/sandbox.hpp"
#include "workspace/sandbox/view.hpp"

namespace helix::workspace {

struct Sandbox::State {
  /// Shows `worktree` at `place`. With no worktree, an empty folder is shown.
  State(const SandboxOptions& options, View shown, const fs::path& worktree, const fs::path& place);

  /// Creates a folder of this sandbox's own.
  fs::path make_folder(std::string_view name) const;
  /// Shows a folder at `target`, and gives the path at which commands see it.
  fs::path show(Access access, const fs::path& folder, const fs::path& target);

  Scratch scratch;
  bool unsandboxed;
  View view;
  Folder files;
  Folder inputs;
  Folder reports;
  SandboxLimits limits;
  DiskWatch disk;
  fs::path root;
  fs::path inputs_path;
  fs::path reports_path;
};

}  // namespace helix::workspace
