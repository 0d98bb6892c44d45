#include "workspace/git/transfer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iomanip>
#include <set>
#include <sstream>

#include "protocol/base/text.hpp"
#include "workspace/files/folder.hpp"
#include "workspace/files/scratch.hpp"
#include "workspace/git/layout.hpp"
#include "workspace/git/lfs.hpp"
#include "workspace/git/library.hpp"
#include "workspace/git/litter.hpp"

namespace helix::workspace {
namespace {

constexpr std::string_view kUncommittedMessage =
    "Uncommitted work at the start of the mission\n\n"
    "Helix made this commit from the checkout's staged, unstaged and untracked files.";

/// Lets git also read the objects of another repository.
Env borrowing(const fs::path& git_dir) {
  std::ostringstream quoted;
  quoted << std::quoted((git_dir / "objects").string());
  return {{"GIT_ALTERNATE_OBJECT_DIRECTORIES", quoted.str()}};
}

/// Git in the user's checkout, with their configuration and filters, but writing its objects to the mirror
/// and its index to a scratch folder.
class Importer {
 public:
  Importer(const Checkout& checkout, const Mirror& mirror, const std::stop_token& stop)
      : checkout_(checkout),
        mirror_(mirror),
        scratch_(mirror.data_dir()),
        call_{borrowing(checkout.git_dir())} {
    call_.stop = stop;
    call_.env["GIT_OBJECT_DIRECTORY"] = mirror.path() / "objects";
    call_.env["GIT_INDEX_FILE"] = scratch_.path() / "index";
  }

  std::string git(std::vector<std::string> arguments, std::string input = "") const {
    arguments.insert(arguments.begin(), {"-c", "lfs.storage=" + (mirror_.path() / "lfs").string()});
    return checkout_.git(arguments, {call_.env, std::move(input), call_.stop});
  }

  void copy_commit(const std::string& commit) const {
    copy_settings();
    const git::Repository repository(mirror_);
    std::string revisions = commit + '\n';
    for (const std::string& ref : repository.refs(std::string(layout::kBaseRefs))) {
      revisions += fmt::format("^{}\n", ref.substr(ref.rfind('/') + 1));
    }
    pack(git({"rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--stdin"}, revisions));

    const std::string tags =
        git({"for-each-ref", "--merged=" + commit, "--format=%(objectname) %(refname)", "refs/tags"});
    std::vector<std::string> ids{commit};
    for (const std::string_view line : split(tags, '\n')) {
      if (!line.empty()) ids.emplace_back(line.substr(0, line.find(' ')));
    }
    copy_tree(commit, ids);
    write_file_durably(mirror_.path() / layout::kTags, tags);
    mirror_.keep("bases/" + commit, commit);
  }

  /// The checkout's files as they are now, as a tree in the mirror.
  std::string copy_files() const {
    const fs::path index(trim(checkout_.git({"rev-parse", "--path-format=absolute", "--git-path", "index"})));
    if (fs::exists(index)) {
      // Git distrusts entries as new as the index itself, so the copy must not look newer.
      const auto written = fs::last_write_time(index);
      fs::copy_file(index, scratch_.path() / "index");
      fs::last_write_time(scratch_.path() / "index", written);
    }
    git({"add", "--update"});
    git({"update-index", "--add", "--replace", "-z", "--stdin"}, new_files());
    std::string tree(trim(git({"write-tree", "--missing-ok"})));
    copy_tree(tree, {});
    return tree;
  }

 private:
  void copy_settings() const {
    const fs::path& from = checkout_.git_dir();
    const fs::path& to = mirror_.path();
    const std::string named = checkout_.config("core.excludesFile");
    const fs::path global = expand_path(named.empty() ? "~/.config/git/ignore" : named, checkout_.root());
    write_file_durably(to / layout::kExclude,
                       fmt::format("{}{}\n{}", kLitterPatterns, git::read_if_present(global),
                                   git::read_if_present(from / layout::kExclude)));
    write_file_durably(to / layout::kAuthor,
                       checkout_.config("user.name") + '\n' + checkout_.config("user.email"));
    write_file_durably(to / layout::kUserGitDir, from.string());

    // The mirror's history ends wherever the checkout's ever did.
    git::add_shallow_edges(mirror_, git::read_if_present(from / layout::kShallow));
  }

  /// Copies whatever the mirror lacks of a tree and of `ids`. A partial clone fetches it.
  void copy_tree(const std::string& treeish, std::vector<std::string> ids) const {
    ids.emplace_back(trim(git({"rev-parse", treeish + "^{tree}"})));
    for (const std::string& line : checkout_.list({"ls-tree", "-r", "-t", "-z", treeish}, call_)) {
      const auto words = split(std::string_view(line).substr(0, line.find('\t')), ' ');
      if (words[1] != "commit") ids.emplace_back(words[2]);
    }
    const git::Repository repository(mirror_);
    std::erase_if(ids, [&](const std::string& id) { return repository.has(id); });
    if (!ids.empty()) pack(fmt::format("{}\n", fmt::join(ids, "\n")));
  }

  void pack(std::string ids) const {
    git({"pack-objects", "--quiet", "--non-empty", "--delta-base-offset", "--window=0",
         mirror_.path() / "objects/pack/pack"},
        std::move(ids));
  }

  /// The untracked files that count as work, each ending in a NUL.
  std::string new_files() const {
    write_file(scratch_.path() / "litter", kLitterPatterns);
    std::map<fs::path, bool> generated{{"", false}};
    const std::function<bool(const fs::path&)> is_generated = [&](const fs::path& folder) {
      if (const auto known = generated.find(folder); known != generated.end()) return known->second;
      const fs::path place = checkout_.root() / folder;
      const bool answer =
          is_generated(folder.parent_path()) || place == mirror_.data_dir() || is_generated_folder(place);
      return generated[folder] = answer;
    };
    std::string paths;
    for (const std::string& path : checkout_.list(
             {"ls-files", "-z", "--others", "--exclude-standard", "-X", scratch_.path() / "litter"}, call_)) {
      const fs::path place = checkout_.root() / path;
      // A path that ends in a slash is a nested repository.
      if (path.ends_with('/') || is_generated(fs::path(path).parent_path())) continue;
      if (fs::is_symlink(place) || fs::file_size(place) <= kMaxFileBytes) paths += path + '\0';
    }
    return paths;
  }

  const Checkout& checkout_;
  const Mirror& mirror_;
  Scratch scratch_;
  Checkout::Call call_;
};

void deliver_lfs_objects(const Checkout& checkout, const Mirror& mirror, const std::string& commit) {
  constexpr std::size_t kMaxPointerBytes = 1024;
  if (!fs::exists(mirror.path() / "lfs")) return;
  for (const auto& [path, blob] : mirror.read_all(
           commit, [](const std::string&) { return true; }, kMaxPointerBytes)) {
    const auto place = lfs::place_of(blob);
    if (!place || !fs::exists(mirror.path() / *place) || fs::exists(checkout.git_dir() / *place)) continue;
    write_file_durably(checkout.git_dir() / *place, read_file(mirror.path() / *place));
  }
}

/// Would creating `path` destroy something of the user's that the change does not itself delete?
bool is_in_the_way(const fs::path& root, const std::string& path, const std::set<std::string>& deleted) {
  for (fs::path each = path; !each.empty(); each = each.parent_path()) {
    const fs::file_status status = fs::symlink_status(root / each);
    if (fs::exists(status) && !fs::is_directory(status)) return !deleted.contains(each);
  }
  return std::ranges::any_of(Folder(root).list(path),
                             [&](const std::string& file) { return !deleted.contains(file); });
}

/// Conflict markers are nobody's work, and must not reach the result's branch.
void refuse_unresolved_merge(const Checkout& checkout, const std::stop_token& stop) {
  const auto entries = checkout.list({"ls-files", "-z", "--unmerged"}, {.stop = stop});
  if (entries.empty()) return;
  fail(Code::invalid_params,
       "{} has an unresolved merge conflict; resolve it and `git add` it, or start from a commit with --base "
       "HEAD",
       one_line(entries.front().substr(entries.front().find('\t') + 1)));
}

}  // namespace

Start import_start(const Checkout& checkout, const Mirror& mirror, const std::optional<std::string>& base,
                   const std::stop_token& stop) {
  if (!base) refuse_unresolved_merge(checkout, stop);
  const std::string revision = base.value_or("HEAD");
  const std::string commit = checkout.resolve(revision);
  Start start{commit, commit, checkout.branch_of(revision)};
  const Importer importer(checkout, mirror, stop);
  importer.copy_commit(commit);
  if (base) return start;
  const std::string tree = importer.copy_files();
  if (tree != mirror.tree_of(commit))
    start.commit = mirror.commit(tree, commit, std::string(kUncommittedMessage));
  return start;
}

void deliver_branch(const Checkout& checkout, const Mirror& mirror, const std::string& commit,
                    const std::string& branch, const std::stop_token& stop) {
  const std::string ref = "refs/heads/" + branch;
  if (const auto existing = attempt([&] { return checkout.resolve(ref); }); existing.ok()) {
    if (existing.value() == commit) return;
    fail(Code::lifecycle_conflict, "the branch {} already exists, at another commit", one_line(branch));
  }
  // Git cannot have both a branch `a` and a branch `a/b`.
  const std::string folder = fs::path(branch).parent_path();
  if (!folder.empty() && attempt([&] { return checkout.resolve("refs/heads/" + folder); }).ok())
    fail(Code::lifecycle_conflict, "the branch {} is in the way of {}", one_line(folder), one_line(branch));
  Checkout::Call call{.env = borrowing(mirror.path()), .stop = stop};
  call.input = checkout.git(
      {"rev-list", "--objects", "--no-object-names", "--missing=allow-any", commit, "--not", "--all"}, call);
  checkout.git({"pack-objects", "--quiet", "--non-empty", checkout.git_dir() / "objects/pack/pack"}, call);
  deliver_lfs_objects(checkout, mirror, commit);
  // Not stoppable: killing git here could leave a lock file in the user's repository.
  checkout.git({"-c", "core.fsync=reference", "update-ref", "-m", "helix: mission result", ref, commit, ""});
}

Applied apply_change(const Checkout& checkout, const Mirror& mirror, const std::string& from,
                     const std::string& to, const std::stop_token& stop) {
  // Not stoppable once it has begun, so that the checkout never holds half of the change.
  check_stop(stop);
  const Importer importer(checkout, mirror, {});
  const std::string current = mirror.commit(importer.copy_files(), from, "The checkout before applying");
  const Merged merged = mirror.replay(from, to, current, "The checkout after applying");
  if (merged.commit.empty()) return {.conflicts = merged.conflicts};

  const std::vector<FileChange> changes = mirror.changes(current, merged.commit);
  std::set<std::string> deleted;
  for (const FileChange& change : changes) {
    if (change.kind == ChangeKind::deleted) deleted.insert(change.path);
  }
  Applied applied;
  for (const FileChange& change : changes) {
    applied.changed.push_back(change.path);
    // Git would overwrite an ignored file without a word.
    if (change.kind == ChangeKind::added && is_in_the_way(checkout.root(), change.path, deleted)) {
      applied.conflicts.push_back(change.path);
    }
  }
  if (!applied.conflicts.empty()) return {.conflicts = applied.conflicts};
  importer.git(
      {"read-tree", "-m", "-u", "--no-recurse-submodules", "--no-sparse-checkout", current, merged.commit});
  return applied;
}

void push_branch(const Checkout& checkout, const Mirror& mirror, const std::string& commit,
                 const std::string& branch, const std::stop_token& stop) {
  const std::string remote = checkout.remote();
  if (remote.empty()) fail(Code::invalid_params, "{} has no remote to push to", checkout.root().string());
  // Pushing to the remote by name would add a tracking ref for a commit that the checkout may not have.
  // The address goes in the environment because it may hold a token.
  Checkout::Call call{.env = borrowing(mirror.path()), .stop = stop};
  call.env["HELIX_PUSH_URL"] = trim(checkout.git({"remote", "get-url", "--push", "--", remote}));
  checkout.git({"--config-env=remote.helix-publish.url=HELIX_PUSH_URL", "push", "--quiet", "--no-follow-tags",
                "--recurse-submodules=no", "helix-publish", fmt::format("{}:refs/heads/{}", commit, branch)},
               call);
}

}  // namespace helix::workspace
