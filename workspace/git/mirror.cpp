#include "workspace/git/mirror.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "protocol/base/crypto.hpp"
#include "protocol/base/text.hpp"
#include "workspace/files/scratch.hpp"
#include "workspace/git/gc.hpp"
#include "workspace/git/layout.hpp"
#include "workspace/git/library.hpp"

namespace helix::workspace {
namespace {

constexpr std::size_t kNameDigits = 16;

void create_mirror(const fs::path& data_dir, const fs::path& path) {
  // It is built aside, so that a crash cannot leave half a repository.
  const Scratch scratch(data_dir);
  const fs::path draft = scratch.path() / "mirror";
  git::complete_mirror(draft, path);
  fs::permissions(draft, fs::perms::owner_all);
  git::sync_changes(draft);
  fs::rename(draft, path);
  sync_path(path.parent_path());
  sync_path(data_dir);
}

/// A name or an address as git would put it in a commit; `otherwise` if that leaves nothing.
std::string identity_part(std::string_view given, std::string_view otherwise) {
  constexpr std::string_view kTrimmed = " \t\r.,:;\"\\'";
  std::string part(given.substr(0, given.find('\0')));
  std::erase_if(part, [](char c) { return c == '<' || c == '>' || c == '\n'; });
  return std::ranges::all_of(part,
                             [&](unsigned char c) {
                               return c < ' ' ||
                                      kTrimmed.find(static_cast<char>(c)) != std::string_view::npos;
                             })
             ? std::string(otherwise)
             : part;
}

FileKind kind_of_mode(git_filemode_t mode) {
  if (mode == GIT_FILEMODE_LINK) return FileKind::symlink;
  if (mode == GIT_FILEMODE_COMMIT) return FileKind::submodule;
  return mode == GIT_FILEMODE_BLOB_EXECUTABLE ? FileKind::executable : FileKind::regular;
}

std::string kept_ref(const std::string& name) {
  std::string ref = std::string(layout::kKeptRefs) + name;
  int valid = 0;
  git::check(git_reference_name_is_valid(&valid, ref.c_str()));
  if (valid == 0) fail(ErrorKind::invalid_params, "'{}' cannot be part of a git ref", one_line(name));
  return ref;
}

}  // namespace

std::vector<Hunk> diff_lines(std::string_view before, std::string_view after) {
  git::start_library();
  git_diff_options options;
  git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
  options.context_lines = 0;
  const auto patch = git::make(git_patch_from_buffers, before.data(), before.size(), nullptr, after.data(),
                               after.size(), nullptr, &options);
  // A diff numbers lines from 1, and places an empty range on the line before it.
  const auto start = [](int line, int count) {
    return static_cast<std::size_t>(count == 0 ? line : line - 1);
  };
  std::vector<Hunk> hunks;
  for (std::size_t at = 0; at < git_patch_num_hunks(patch.get()); ++at) {
    const git_diff_hunk* hunk = nullptr;
    git::check(git_patch_get_hunk(&hunk, nullptr, patch.get(), at));
    hunks.push_back({start(hunk->old_start, hunk->old_lines), static_cast<std::size_t>(hunk->old_lines),
                     start(hunk->new_start, hunk->new_lines), static_cast<std::size_t>(hunk->new_lines)});
  }
  return hunks;
}

Mirror::Mirror(const fs::path& data_dir, const fs::path& root) : Mirror(named(data_dir, name_for(root))) {}

std::string Mirror::name_for(const fs::path& root) {
  return to_hex(sha256(root.string())).substr(0, kNameDigits);
}

Mirror Mirror::named(const fs::path& data_dir, const std::string& name) {
  if (name.size() != kNameDigits || name.find_first_not_of("0123456789abcdef") != std::string::npos)
    fail(ErrorKind::invalid_params, "'{}' is not the name of a mirror", one_line(name));
  git::start_library();
  fs::create_directories(data_dir / layout::kMirrors);
  Mirror mirror;
  mirror.data_dir_ = fs::canonical(data_dir);
  mirror.path_ = mirror.data_dir_ / layout::kMirrors / name;
  const Descriptor creating = lock(mirror.path_.parent_path());
  if (!fs::exists(mirror.path_)) create_mirror(mirror.data_dir_, mirror.path_);
  git::complete_mirror(mirror.path_, mirror.path_);
  return mirror;
}

Mirror Mirror::for_mission(std::string run_id) const {
  Mirror mirror = *this;
  mirror.mission_ = std::move(run_id);
  return mirror;
}

Descriptor Mirror::writing() const {
  Descriptor objects = Descriptor::open(path_ / "objects", O_RDONLY);
  if (TEMP_FAILURE_RETRY(::flock(objects.get(), LOCK_SH)) != 0)
    fail(ErrorKind::internal, "cannot lock {}: {}", path_.string(), std::generic_category().message(errno));
  if (!mission_.empty()) refuse_if_erased(data_dir_, mission_);
  return objects;
}

void Mirror::pin(const std::string& commit) const {
  const fs::path file = path_ / layout::kPins / (mission_.empty() ? layout::kNobody : mission_);
  fs::create_directory(file.parent_path());
  // No pin is needed after a power cut, so none is synced. The first line end closes a line that one has
  // torn.
  std::ofstream pins(file, std::ios::app);
  if (!(pins << '\n' + commit + '\n' << std::flush))
    fail(ErrorKind::internal, "cannot write {}: {}", file.string(), std::generic_category().message(errno));
}

std::vector<Mirror> Mirror::all(const fs::path& data_dir) {
  git::start_library();
  std::vector<Mirror> mirrors;
  std::error_code absent;
  for (const fs::path& path : fs::directory_iterator(data_dir / layout::kMirrors, absent)) {
    if (!fs::is_directory(path)) continue;
    Mirror& mirror = mirrors.emplace_back(Mirror());
    mirror.data_dir_ = fs::canonical(data_dir);
    mirror.path_ = fs::canonical(path);
    git::complete_mirror(mirror.path_, mirror.path_);
  }
  return mirrors;
}

std::string Mirror::tree_of(const std::string& commit) const {
  return git::text_of(*git_tree_id(git::Repository(*this).tree(commit).get()));
}

std::vector<TreeFile> Mirror::files(const std::string& commit) const {
  const auto collect = [](const char* folder, const git_tree_entry* entry, void* into) {
    if (git_tree_entry_type(entry) == GIT_OBJECT_TREE) return 0;
    static_cast<std::vector<TreeFile>*>(into)->push_back({std::string(folder) + git_tree_entry_name(entry),
                                                          git::text_of(*git_tree_entry_id(entry)),
                                                          kind_of_mode(git_tree_entry_filemode(entry))});
    return 0;
  };
  std::vector<TreeFile> found;
  git::check(git_tree_walk(git::Repository(*this).tree(commit).get(), GIT_TREEWALK_PRE, collect, &found));
  return found;
}

std::optional<std::string> Mirror::read(const std::string& commit, const std::string& path) const {
  const git::Repository repository(*this);
  git_tree_entry* found = nullptr;
  if (git_tree_entry_bypath(&found, repository.tree(commit).get(), path.c_str()) != 0) return std::nullopt;
  const git::Owned<git_tree_entry> entry(found);
  if (git_tree_entry_type(found) != GIT_OBJECT_BLOB) return std::nullopt;
  return std::string(git::content_of(repository.blob(*git_tree_entry_id(found))));
}

std::map<std::string, std::string> Mirror::read_all(const std::string& commit, const PathFilter& wanted,
                                                    std::size_t max_bytes) const {
  const git::Repository repository(*this);
  std::map<std::string, std::string> contents;
  for (const TreeFile& file : files(commit)) {
    if (file.kind == FileKind::symlink || file.kind == FileKind::submodule || !wanted(file.path)) continue;
    const auto blob = repository.blob(git::parse_id(file.blob));
    if (git::content_of(blob).size() <= max_bytes) contents.emplace(file.path, git::content_of(blob));
  }
  return contents;
}

std::vector<FileChange> Mirror::changes(const std::string& from, const std::string& to) const {
  const git::Repository repository(*this);
  const auto diff = repository.diff(from, to);
  std::vector<FileChange> found;
  for (const git_diff_delta* delta : git::deltas_of(diff)) {
    std::size_t added = 0;
    std::size_t removed = 0;
    const auto patch = git::make(git_patch_from_diff, diff.get(), found.size());
    git::check(git_patch_line_stats(nullptr, &added, &removed, patch.get()));
    const ChangeKind kind = delta->status == GIT_DELTA_ADDED     ? ChangeKind::added
                            : delta->status == GIT_DELTA_DELETED ? ChangeKind::deleted
                                                                 : ChangeKind::modified;
    found.push_back(
        {delta->new_file.path, kind, static_cast<std::int64_t>(added), static_cast<std::int64_t>(removed)});
  }
  return found;
}

std::string Mirror::diff(const std::string& from, const std::string& to) const {
  const git::Repository repository(*this);
  git_diff_options options;
  git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
  options.flags = GIT_DIFF_SHOW_BINARY;
  const auto diff = git::make(git_diff_tree_to_tree, repository.get(), repository.tree(from).get(),
                              repository.tree(to).get(), &options);
  return git::bytes_from(git_diff_to_buf, diff.get(), GIT_DIFF_FORMAT_PATCH);
}

std::vector<CommitInfo> Mirror::history(const std::string& commit, std::size_t max_commits) const {
  const git::Repository repository(*this);
  std::vector<CommitInfo> found;
  for (std::string id = commit; !id.empty() && found.size() < max_commits; id = found.back().parent) {
    const git_oid parsed = git::parse_id(id);
    const auto object = git::make(git_commit_lookup, repository.get(), &parsed);
    const git_oid* parent = git_commit_parent_id(object.get(), 0);
    const bool has_parent = parent != nullptr && repository.has(git::text_of(*parent));
    found.push_back({id, has_parent ? git::text_of(*parent) : "", git_commit_summary(object.get())});
  }
  return found;
}

std::string Mirror::commit(const std::string& content, const std::string& parent,
                           const std::string& message) const {
  const Descriptor guard = writing();
  const git::Repository repository(*this);
  const std::string author = read_file(path_ / layout::kAuthor) + '\n';
  const auto lines = split(author, '\n');
  const auto signature = git::make(git_signature_now, identity_part(lines[0], "Helix").c_str(),
                                   identity_part(lines[1], "helix@localhost").c_str());
  const git_oid parent_id = git::parse_id(parent);
  const auto parent_commit = git::make(git_commit_lookup, repository.get(), &parent_id);
  git_oid id;
  git::check(git_commit_create_v(&id, repository.get(), nullptr, signature.get(), signature.get(), nullptr,
                                 (printable(trim(message)) + '\n').c_str(), repository.tree(content).get(), 1,
                                 parent_commit.get()));
  pin(git::text_of(id));
  return git::text_of(id);
}

std::string Mirror::graft(const std::string& commit, const std::string& donor, const PathFilter& take) const {
  const Descriptor guard = writing();
  const git::Repository repository(*this);
  const auto diff = repository.diff(commit, donor);
  std::vector<git::Entry> entries;
  for (const git_diff_delta* delta : git::deltas_of(diff)) {
    const git_diff_file& file = delta->new_file;
    if (take(file.path)) entries.push_back({file.path, file.id, file.mode});
  }
  if (entries.empty()) return commit;
  return this->commit(repository.updated_tree(commit, entries), commit, "Take some files from " + donor);
}

Merged Mirror::replay(const std::string& from, const std::string& to, const std::string& onto,
                      const std::string& message) const {
  const Descriptor guard = writing();
  const git::Repository repository(*this);
  const auto index = git::make(git_merge_trees, repository.get(), repository.tree(from).get(),
                               repository.tree(onto).get(), repository.tree(to).get(), nullptr);
  std::set<std::string> conflicts;
  for (std::size_t at = 0; at < git_index_entrycount(index.get()); ++at) {
    const git_index_entry* entry = git_index_get_byindex(index.get(), at);
    if (git_index_entry_is_conflict(entry) != 0) conflicts.insert(entry->path);
  }
  if (!conflicts.empty()) return {.conflicts = {conflicts.begin(), conflicts.end()}};
  git_oid tree;
  git::check(git_index_write_tree_to(&tree, index.get(), repository.get()));
  return {.commit = commit(git::text_of(tree), onto, message)};
}

void Mirror::keep(const std::string& name, const std::string& commit) const {
  const std::string ref = kept_ref(name);
  const git_oid id = git::parse_id(commit);
  const Descriptor guard = writing();
  // libgit2 syncs each object and its folder, but not the entry of a folder that is new.
  sync_path(path_ / "objects");
  // Every writer of refs holds the mirror's lock, so a ref's own lock file can only be a crash's.
  const Descriptor naming = lock(path_);
  const bool is_new = !fs::exists((path_ / ref).parent_path());
  fs::remove(path_ / (ref + ".lock"));
  const git::Repository repository(*this);
  git::make(git_reference_create, repository.get(), ref.c_str(), &id, 1, nullptr);
  if (is_new) git::sync_folders_above(*this, ref);
}

std::optional<std::string> Mirror::kept(const std::string& name) const {
  git_oid id;
  const int status = git_reference_name_to_id(&id, git::Repository(*this).get(), kept_ref(name).c_str());
  if (status == GIT_ENOTFOUND) return std::nullopt;
  git::check(status);
  return git::text_of(id);
}

void Mirror::forget(const std::string& prefix) const {
  const std::string ref = kept_ref(prefix);
  const Descriptor naming = lock(path_);
  // Helix packs no refs, but someone may have run `git gc` here.
  if (fs::exists(path_ / "packed-refs")) {
    const git::Repository repository(*this);
    for (const std::string& name : repository.refs(std::string(layout::kKeptRefs))) {
      if (name == ref || name.starts_with(ref + '/'))
        git::check(git_reference_remove(repository.get(), name.c_str()));
    }
  }
  for (const fs::path& path :
       {fs::path(ref), layout::kStamps / fs::path(prefix), layout::kPins / fs::path(prefix)}) {
    if (!fs::exists(path_ / path)) continue;
    fs::remove_all(path_ / path);
    git::sync_folders_above(*this, path);
  }
}

}  // namespace helix::workspace
