#include "workspace/git/transfer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iomanip>
#include <set>
#include <sstream>

#include "protocol/base/file.hpp"
#include "protocol/base/text.hpp"
#include "workspace/files/folder.hpp"
#include "workspace/files/scratch.hpp"
#include "workspace/git/layout.hpp"
#include "workspace/git/lfs.hpp"
#include "workspace/git/litter.hpp"
#include "workspace/git/objects.hpp"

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
  /// `lasting` is the checkout's own mirror, if `mirror` is a temporary one that borrows from it.
  Importer(const Checkout& checkout, const Mirror& mirror, const std::stop_token& stop,
           const Mirror* lasting = nullptr)
      : checkout_(checkout),
        mirror_(mirror),
        lasting_(lasting != nullptr ? *lasting : mirror),
        writing_(lasting_.writing()),
        scratch_(mirror.data_dir()),
        call_{borrowing(checkout.git_dir())} {
    call_.stop = stop;
    call_.env["GIT_OBJECT_DIRECTORY"] = mirror.path() / "objects";
    call_.env["GIT_INDEX_FILE"] = scratch_.path() / "index";
    const fs::path index(trim(checkout_.git({"rev-parse", "--path-format=absolute", "--git-path", "index"})));
    if (fs::exists(index)) {
      // Git distrusts entries as new as the index itself, so the copy must not look newer.
      const auto written = fs::last_write_time(index);
      fs::copy_file(index, scratch_.path() / "index");
      fs::last_write_time(scratch_.path() / "index", written);
    }
  }

  std::string git(std::vector<std::string> arguments, std::string input = "") const {
    // By default git gives a loose object its name before its bytes are on disk.
    arguments.insert(arguments.begin(),
                     {"-c", "lfs.storage=" + (lasting_.path() / layout::kLfs).string(), "-c",
                      "core.fsync=objects,pack-metadata", "-c", "core.fsyncMethod=fsync"});
    return checkout_.git(arguments, {call_.env, std::move(input), call_.stop});
  }

  /// Git syncs no folder, and Git LFS nothing at all.
  void sync() const {
    git::sync_changes(mirror_.path() / "objects", began_);
    git::sync_changes(mirror_.path() / layout::kLfs, began_);
    git::sync_folders_above(mirror_, layout::kLfs);
  }

  /// Copies what these revisions need, as far as the checkout has it and the mirror does not. False if that
  /// is nothing.
  bool copy_reachable(std::string revisions) const {
    const std::string listed = git(
        {"rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing", "--stdin"},
        std::move(revisions));
    const git::Repository repository(mirror_);
    std::vector<git_oid> ids;
    for (const std::string_view line : split(listed, '\n')) {
      const auto id = git::leading_id(line);
      if (id && git_odb_exists_ext(repository.objects(), &*id, GIT_ODB_LOOKUP_NO_REFRESH) != 1)
        ids.push_back(*id);
    }
    if (!ids.empty()) pack(git::lines_of(ids));
    return !ids.empty();
  }

  void copy_commit(const std::string& commit) const {
    copy_settings(commit);
    const git::Repository repository(mirror_);
    std::string revisions = commit + '\n';
    for (const std::string& ref : repository.refs(std::string(layout::kBaseRefs))) {
      revisions += fmt::format("^{}\n", ref.substr(ref.rfind('/') + 1));
    }
    copy_reachable(std::move(revisions));

    const std::string tags =
        git({"for-each-ref", "--merged=" + commit, "--format=%(objectname) %(refname)", "refs/tags"});
    std::vector<std::string> ids{commit};
    for (const std::string_view line : split(tags, '\n')) {
      if (!line.empty()) ids.emplace_back(line.substr(0, line.find(' ')));
    }
    copy_tree(commit, ids);
    write_file_durably(mirror_.path() / layout::kTags, tags);
    sync();
    mirror_.pin(commit);
    mirror_.keep("bases/" + commit, commit);
  }

  /// Throws if work in a file that git tracks holds a credential. Leaving it out would undo that work unseen.
  void refuse_tracked(const std::string& base, const CredentialTest& holds_credential) const {
    if (!holds_credential) return;
    const std::string changed = git(
        {"diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", "--ignore-submodules", base, "--"});
    for (const std::string_view path : split(changed, '\0')) {
      if (path.empty() || !holds(checkout_.root() / path, holds_credential)) continue;
      fail(ErrorKind::invalid_params,
           "your uncommitted change to {} holds a credential, which would be committed to the result's "
           "branch; "
           "take it out, or start from a commit with --base HEAD",
           one_line(path));
    }
  }

  /// The checkout's files as they are now, as a tree in the mirror.
  std::string copy_files(const Confidential& confidential = {}) const {
    git({"add", "--update"});
    git({"update-index", "--add", "--replace", "-z", "--stdin"}, new_files(confidential));
    std::string tree(trim(git({"write-tree", "--missing-ok"})));
    copy_tree(tree, {});
    return tree;
  }

 private:
  static bool holds(const fs::path& file, const CredentialTest& holds_credential) {
    if (!holds_credential) return false;
    if (fs::is_symlink(file)) return holds_credential(fs::read_symlink(file).string());
    return fs::is_regular_file(file) && fs::file_size(file) <= kMaxFileBytes &&
           holds_credential(read_file(file));
  }

  /// The file that a setting names, or else git's default for it.
  std::string global_file(const std::string& setting, const std::string& name) const {
    const std::string folder = checkout_.variable("XDG_CONFIG_HOME");
    const std::string home = checkout_.variable("HOME");
    const std::string usual = (folder.empty() ? home + "/.config" : folder) + "/git/" + name;
    return git::read_if_present(checkout_.root() /
                                trim(git({"config", "--type=path", "--default=" + usual, "--get", setting})));
  }

  /// The `name` or `email` of the user's commits, from wherever git would take it first.
  std::string author(const std::string& part, const std::string& variable) const {
    std::string value = checkout_.variable(variable);
    for (const char* section : {"author.", "user."}) {
      if (value.empty()) value = checkout_.config(section + part);
    }
    std::erase(value, '\n');
    return value;
  }

  /// A folder that the commit has is no litter, whatever its name: tests may keep a `node_modules` of their
  /// own.
  std::string litter_rules(const std::string& commit) const {
    std::string rules(kLitterPatterns);
    const auto patterns = split(kLitterPatterns, '\n');
    for (const std::string& folder :
         checkout_.list({"ls-tree", "-r", "-d", "-z", "--name-only", commit}, call_)) {
      const std::string name = fs::path(folder).filename().string() + '/';
      if (folder.find_first_of("\n\\*?[") == std::string::npos &&
          std::ranges::any_of(patterns, [&](std::string_view pattern) { return glob_match(pattern, name); }))
        rules += fmt::format("!/{}/\n", folder);
    }
    return rules;
  }

  std::string line_endings() const {
    const std::string autocrlf =
        checkout_.config("core.autocrlf") == "input"
            ? "input"
            : std::string(trim(git({"config", "--type=bool", "--default=false", "--get", "core.autocrlf"})));
    return fmt::format("autocrlf = {}\neol = {}\n", autocrlf, to_lower(checkout_.config("core.eol")));
  }

  void copy_settings(const std::string& commit) const {
    const fs::path& from = checkout_.git_dir();
    const fs::path& to = mirror_.path();
    const auto update = [&](std::string_view name, const std::string& bytes) {
      if (git::read_if_present(to / name) != bytes) write_file_durably(to / name, bytes);
    };
    litter_ = litter_rules(commit);
    update(layout::kExclude, fmt::format("{}{}\n{}", litter_, global_file("core.excludesFile", "ignore"),
                                         git::read_if_present(from / layout::kExclude)));
    update(layout::kGlobalAttributes, global_file("core.attributesFile", "attributes"));
    update(layout::kAttributes, git::read_if_present(from / layout::kAttributes));
    update(layout::kLineEndings, line_endings());
    git::complete_mirror(to, to);
    update(layout::kAuthor, author("name", "GIT_AUTHOR_NAME") + '\n' + author("email", "GIT_AUTHOR_EMAIL"));
    update(layout::kUserGitDir, from.string());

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
  std::string new_files(const Confidential& confidential) const {
    write_file(scratch_.path() / "litter", litter_);
    std::map<fs::path, bool> generated{{"", false}};
    const std::function<bool(const fs::path&)> is_generated = [&](const fs::path& folder) {
      if (const auto known = generated.find(folder); known != generated.end()) return known->second;
      const fs::path place = checkout_.root() / folder;
      const bool answer =
          is_generated(folder.parent_path()) || place == lasting_.data_dir() || is_generated_folder(place);
      return generated[folder] = answer;
    };
    std::string paths;
    for (const std::string& path : checkout_.list(
             {"ls-files", "-z", "--others", "--exclude-standard", "-X", scratch_.path() / "litter"}, call_)) {
      const fs::path place = checkout_.root() / path;
      // A path that ends in a slash is a nested repository.
      if (path.ends_with('/') || is_generated(fs::path(path).parent_path())) continue;
      const auto covers = [&](const std::string& kept_out) {
        return (path + '/').starts_with(kept_out + '/');
      };
      if (std::ranges::any_of(confidential.paths, covers) || holds(place, confidential.holds_credential))
        continue;
      if (fs::is_symlink(place) || fs::file_size(place) <= kMaxFileBytes) paths += path + '\0';
    }
    return paths;
  }

  const Checkout& checkout_;
  const Mirror& mirror_;
  const Mirror& lasting_;
  Descriptor writing_;
  Scratch scratch_;
  Checkout::Call call_;
  fs::file_time_type began_ = git::file_time_now();
  mutable std::string litter_{kLitterPatterns};
};

/// The places of the LFS content that a commit points to and the mirror itself holds.
std::vector<fs::path> own_lfs_content(const Mirror& mirror, const std::string& commit) {
  constexpr std::size_t kMaxPointerBytes = 1024;
  std::vector<fs::path> places;
  if (!fs::exists(mirror.path() / layout::kLfs)) return places;
  for (const auto& [path, blob] : mirror.read_all(
           commit, [](const std::string&) { return true; }, kMaxPointerBytes)) {
    if (const auto place = lfs::place_of(blob); place && fs::exists(mirror.path() / *place))
      places.push_back(*place);
  }
  return places;
}

void deliver_lfs_objects(const Checkout& checkout, const Mirror& mirror, const std::string& commit) {
  for (const fs::path& place : own_lfs_content(mirror, commit)) {
    if (!fs::exists(checkout.git_dir() / place))
      write_file_durably(checkout.git_dir() / place, read_file(mirror.path() / place));
  }
}

/// Git LFS does this in a hook, and the user's hooks never run.
void upload_lfs_objects(const Checkout& checkout, const Mirror& mirror, const std::string& commit,
                        const std::string& remote, const std::stop_token& stop) {
  const std::vector<fs::path> places = own_lfs_content(mirror, commit);
  if (places.empty()) return;
  deliver_lfs_objects(checkout, mirror, commit);
  std::vector<std::string> arguments{"lfs", "push", "--object-id", remote};
  for (const fs::path& place : places) arguments.push_back(place.filename());
  checkout.git(arguments, {.stop = stop});
}

/// Commands see submodules as they are checked out, which must not be another version than the base asks for.
void refuse_other_submodules(const Checkout& checkout, const std::string& base) {
  for (const std::string& path : checkout.submodules()) {
    const auto version = [&](const std::vector<std::string>& arguments) {
      const auto found = try_result([&] { return checkout.git(arguments); });
      return found.ok() ? found.value() : "";
    };
    const std::string wanted = version({"rev-parse", "--verify", fmt::format("{}:{}", base, path)});
    if (wanted.empty() || wanted == version({"rev-parse", "--verify", "HEAD:" + path}) ||
        wanted == version({"-C", path, "rev-parse", "HEAD"}))
      continue;
    fail(ErrorKind::invalid_params,
         "the base needs the submodule {} at {:.12}, and another commit is checked out there; check that one "
         "out first",
         one_line(path), wanted);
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
  fail(ErrorKind::invalid_params,
       "{} has an unresolved merge conflict; resolve it and `git add` it, or start from a commit with --base "
       "HEAD",
       one_line(entries.front().substr(entries.front().find('\t') + 1)));
}

}  // namespace

Start import_start(const Checkout& checkout, const Mirror& mirror, const std::optional<std::string>& base,
                   const std::stop_token& stop, const Confidential& confidential) {
  if (!base) refuse_unresolved_merge(checkout, stop);
  const std::string revision = base.value_or("HEAD");
  const std::string commit = checkout.resolve(revision);
  if (base) refuse_other_submodules(checkout, commit);
  Start start{commit, commit, checkout.branch_of(revision)};
  const Importer importer(checkout, mirror, stop);
  importer.copy_commit(commit);
  if (base) return start;
  importer.refuse_tracked(commit, confidential.holds_credential);
  const std::string tree = importer.copy_files(confidential);
  importer.sync();
  if (tree != mirror.tree_of(commit))
    start.commit = mirror.commit(tree, commit, std::string(kUncommittedMessage));
  return start;
}

bool restore_lost_objects(const Checkout& checkout, const Mirror& mirror, const std::stop_token& stop) {
  const Importer importer(checkout, mirror, stop);
  const bool found = importer.copy_reachable(git::lines_of(git::reach_of(mirror, true).absent));
  importer.sync();
  return found;
}

std::string apply_clean_filters(const Checkout& checkout, const Mirror& mirror, const std::string& base,
                                const std::string& commit) {
  const git::Repository repository(mirror);
  const auto diff = repository.diff(base, commit);
  std::map<std::string, git::Entry> changed;
  Checkout::Call asking;
  for (const git_diff_delta* delta : git::deltas_of(diff)) {
    const git_diff_file& file = delta->new_file;
    if (file.mode != GIT_FILEMODE_BLOB && file.mode != GIT_FILEMODE_BLOB_EXECUTABLE) continue;
    changed[file.path] = {file.path, file.id, file.mode};
    asking.input += std::string(file.path) + '\0';
  }
  // The checkout's attributes decide, so a change cannot choose which of the user's programs reads it.
  const auto answers = checkout.list({"check-attr", "-z", "--stdin", "filter"}, asking);
  std::optional<Importer> importer;
  std::vector<git::Entry> entries;
  for (std::size_t at = 0; at + 2 < answers.size(); at += 3) {
    const std::string& filter = answers[at + 2];
    if (filter == "unspecified" || filter == "unset" || filter == "lfs") continue;
    const auto asked = changed.find(answers[at]);
    if (asked == changed.end())
      fail(ErrorKind::internal, "git gave the filter of {}, which is no changed file", one_line(answers[at]));
    if (!importer) importer.emplace(checkout, mirror, std::stop_token());
    git::Entry& entry = entries.emplace_back(asked->second);
    const std::string id = importer->git({"hash-object", "-w", "--stdin", "--path=" + entry.path},
                                         std::string(git::content_of(repository.blob(entry.id))));
    entry.id = git::parse_id(std::string(trim(id)));
    // Git does not write an object that the checkout already has.
    importer->copy_reachable(id);
  }
  if (importer) importer->sync();
  return repository.updated_tree(commit, entries);
}

void deliver_branch(const Checkout& checkout, const Mirror& mirror, const std::string& commit,
                    const std::string& branch, const std::stop_token& stop) {
  const std::string ref = "refs/heads/" + branch;
  if (const auto existing = try_result([&] { return checkout.resolve(ref); }); existing.ok()) {
    if (existing.value() == commit) return;
    fail(ErrorKind::lifecycle_conflict, "the branch {} already exists, at another commit", one_line(branch));
  }
  // Git cannot have both a branch `a` and a branch `a/b`.
  const std::string folder = fs::path(branch).parent_path();
  if (!folder.empty() && try_result([&] { return checkout.resolve("refs/heads/" + folder); }).ok())
    fail(ErrorKind::lifecycle_conflict, "the branch {} is in the way of {}", one_line(folder),
         one_line(branch));
  Checkout::Call call{.env = borrowing(mirror.path()), .stop = stop};
  call.input = checkout.git(
      {"rev-list", "--objects", "--no-object-names", "--missing=allow-any", commit, "--not", "--all"}, call);
  checkout.git({"-c", "core.fsync=objects,pack-metadata", "pack-objects", "--quiet", "--non-empty",
                checkout.git_dir() / "objects/pack/pack"},
               call);
  sync_path(checkout.git_dir() / "objects/pack");
  deliver_lfs_objects(checkout, mirror, commit);
  // Not stoppable: killing git here could leave a lock file in the user's repository.
  checkout.git({"-c", "core.fsync=reference", "update-ref", "-m", "helix: mission result", ref, commit, ""});
}

Applied apply_change(const Checkout& checkout, const Mirror& mirror, const std::string& from,
                     const std::string& to, const std::stop_token& stop) {
  // Not stoppable once it has begun, so that the checkout never holds half of the change.
  check_stop(stop);
  // The checkout's files are no part of the mission, and may hold credentials. So they go to a mirror that is
  // thrown away.
  const Scratch scratch(mirror.data_dir());
  const Mirror aside = Mirror::named(scratch.path(), mirror.name());
  write_file(aside.path() / "objects/info/alternates",
             (mirror.path() / "objects").lexically_relative(aside.path() / "objects").string() + '\n');
  const Importer importer(checkout, aside, {}, &mirror);
  const std::string current = aside.commit(importer.copy_files(), from, "The checkout before applying");
  const Merged merged = aside.replay(from, to, current, "The checkout after applying");
  if (merged.commit.empty()) return {.conflicts = merged.conflicts};

  const std::vector<FileChange> changes = aside.changes(current, merged.commit);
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
  if (remote.empty())
    fail(ErrorKind::invalid_params, "{} has no remote to push to", checkout.root().string());
  upload_lfs_objects(checkout, mirror, commit, remote, stop);
  // Pushing to the remote by name would add a tracking ref for a commit that the checkout may not have.
  // The address goes in the environment because it may hold a token.
  Checkout::Call call{.env = borrowing(mirror.path()), .stop = stop};
  call.env["HELIX_PUSH_URL"] = trim(checkout.git({"remote", "get-url", "--push", "--", remote}));
  checkout.git({"--config-env=remote.helix-publish.url=HELIX_PUSH_URL", "push", "--quiet", "--no-follow-tags",
                "--recurse-submodules=no", "helix-publish", fmt::format("{}:refs/heads/{}", commit, branch)},
               call);
}

}  // namespace helix::workspace
