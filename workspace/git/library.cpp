#include "workspace/git/library.hpp"

#include <fmt/format.h>

#include <iomanip>
#include <mutex>
#include <set>
#include <sstream>

#include "protocol/base/file.hpp"
#include "protocol/base/text.hpp"
#include "workspace/files/scratch.hpp"
#include "workspace/git/layout.hpp"
#include "workspace/git/litter.hpp"

namespace helix::workspace::git {
namespace {

Owned<git_tree> apply_updates(git_repository* repository, Owned<git_tree> tree,
                              const std::vector<git_tree_update>& updates) {
  if (updates.empty()) return tree;
  git_oid id;
  check(git_tree_create_updated(&id, repository, tree.get(), updates.size(), updates.data()));
  return make(git_tree_lookup, repository, &id);
}

/// The path, or the file above it, that has to go before `entry` can be put in `tree`; empty if none.
std::string obstacle(git_tree* tree, const Entry& entry) {
  for (fs::path path = entry.path; !path.empty(); path = path.parent_path()) {
    git_tree_entry* found = nullptr;
    if (git_tree_entry_bypath(&found, tree, path.c_str()) != 0) continue;
    const git_object_t type = git_tree_entry_type(Owned<git_tree_entry>(found).get());
    const git_object_t own = entry.mode == GIT_FILEMODE_COMMIT ? GIT_OBJECT_COMMIT : GIT_OBJECT_BLOB;
    return type == (path == entry.path ? own : GIT_OBJECT_TREE) ? "" : path;
  }
  return "";
}

constexpr ProcessLimits kMirrorGitLimits{.timeout = std::chrono::hours(1),
                                         .output_bytes = std::size_t{1} << 30};

std::string config_of(const fs::path& folder, const fs::path& place) {
  std::ostringstream config;
  config << "[core]\nrepositoryformatversion = 0\nbare = true\nfilemode = true\nattributesFile = "
         << std::quoted((place / layout::kGlobalAttributes).string()) << '\n';
  const std::string line_endings = read_if_present(folder / layout::kLineEndings);
  for (const char* setting : {"autocrlf = true\n", "autocrlf = input\n", "eol = crlf\n"}) {
    if (line_endings.find(setting) != std::string::npos) config << setting;
  }
  return config.str();
}

}  // namespace

void check(int status) {
  if (status >= 0) return;
  const git_error* error = git_error_last();
  fail(status == GIT_ENOTFOUND ? ErrorKind::not_found : ErrorKind::internal, "git: {}",
       one_line(error != nullptr ? error->message : "unknown error"));
}

void start_library() {
  static std::once_flag once;
  std::call_once(once, [] {
    check(git_libgit2_init());
    for (const int level : {GIT_CONFIG_LEVEL_SYSTEM, GIT_CONFIG_LEVEL_XDG, GIT_CONFIG_LEVEL_GLOBAL}) {
      git_libgit2_opts(GIT_OPT_SET_SEARCH_PATH, level, "");
    }
    git_libgit2_opts(GIT_OPT_ENABLE_FSYNC_GITDIR, 1);
    // Hashing each object again as it is read would double the cost of a checkout.
    git_libgit2_opts(GIT_OPT_ENABLE_STRICT_HASH_VERIFICATION, 0);
  });
}

git_oid parse_id(const std::string& text) {
  git_oid id;
  if (text.size() != GIT_OID_HEXSZ || git_oid_fromstr(&id, text.c_str()) != 0) {
    fail(ErrorKind::not_found, "'{}' is not a commit id", one_line(text));
  }
  return id;
}

std::string text_of(const git_oid& id) { return git_oid_tostr_s(&id); }

std::string_view content_of(const Owned<git_blob>& blob) {
  return {static_cast<const char*>(git_blob_rawcontent(blob.get())), git_blob_rawsize(blob.get())};
}

Repository::Repository(const Mirror& mirror)
    : repository_(make(git_repository_open_bare, mirror.path().c_str())),
      objects_(make(git_repository_odb, get())) {}

Owned<git_tree> Repository::tree(const std::string& id) const {
  const git_oid parsed = parse_id(id);
  const auto object = make(git_object_lookup, get(), &parsed, GIT_OBJECT_ANY);
  const auto peeled = make(git_object_peel, object.get(), GIT_OBJECT_TREE);
  return make(git_tree_lookup, get(), git_object_id(peeled.get()));
}

Owned<git_blob> Repository::blob(const git_oid& id) const { return make(git_blob_lookup, get(), &id); }

Owned<git_diff> Repository::diff(const std::string& from, const std::string& to) const {
  git_diff_options options;
  git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
  options.flags = GIT_DIFF_SHOW_BINARY | GIT_DIFF_INCLUDE_TYPECHANGE;
  return make(git_diff_tree_to_tree, get(), tree(from).get(), tree(to).get(), &options);
}

bool Repository::has(const std::string& id) const {
  const git_oid parsed = parse_id(id);
  return git_odb_exists(objects_.get(), &parsed) == 1;
}

// libgit2 refuses to swap a file and a folder in one update, so what goes is removed first.
std::string Repository::updated_tree(const std::string& base, const std::vector<Entry>& entries) const {
  std::vector<git_tree_update> removals;
  for (const Entry& entry : entries) {
    if (entry.mode == 0) removals.push_back({.action = GIT_TREE_UPDATE_REMOVE, .path = entry.path.c_str()});
  }
  auto result = apply_updates(get(), tree(base), removals);

  std::set<std::string> obstacles;
  std::vector<git_tree_update> additions;
  for (const Entry& entry : entries) {
    if (entry.mode == 0) continue;
    if (std::string path = obstacle(result.get(), entry); !path.empty()) obstacles.insert(std::move(path));
    additions.push_back(
        {GIT_TREE_UPDATE_UPSERT, entry.id, static_cast<git_filemode_t>(entry.mode), entry.path.c_str()});
  }
  removals.clear();
  for (const std::string& path : obstacles) {
    removals.push_back({.action = GIT_TREE_UPDATE_REMOVE, .path = path.c_str()});
  }
  result = apply_updates(get(), apply_updates(get(), std::move(result), removals), additions);
  return text_of(*git_tree_id(result.get()));
}

std::vector<std::string> Repository::refs(const std::string& prefix) const {
  std::vector<std::string> names;
  const auto collect = [](const char* name, void* into) {
    static_cast<std::vector<std::string>*>(into)->emplace_back(name);
    return 0;
  };
  check(git_reference_foreach_glob(get(), (prefix + '*').c_str(), collect, &names));
  return names;
}

std::string read_if_present(const fs::path& path) { return fs::is_regular_file(path) ? read_file(path) : ""; }

ProcessResult run_in(const Mirror& mirror, const fs::path& worktree, std::vector<std::string> arguments,
                     std::string input, const fs::path& index) {
  arguments.insert(arguments.begin(), {"git", "--git-dir", mirror.path(), "-c", "core.safecrlf=false"});
  Env env{
      {"PATH", env_value(current_env(), "PATH")}, {"GIT_CONFIG_NOSYSTEM", "1"}, {"GIT_ATTR_NOSYSTEM", "1"}};
  if (!worktree.empty()) env["GIT_WORK_TREE"] = worktree;
  if (!index.empty()) env["GIT_INDEX_FILE"] = index;
  return run_process({std::move(arguments), env, worktree},
                     {.limits = kMirrorGitLimits, .input = std::move(input), .separate_errors = true});
}

std::string run(const Mirror& mirror, std::vector<std::string> arguments, std::string input) {
  ProcessResult result = run_in(mirror, {}, std::move(arguments), std::move(input));
  if (!result.ok()) fail(ErrorKind::internal, "git failed in the mirror: {}", one_line(result.errors));
  return std::move(result.output);
}

void complete_mirror(const fs::path& folder, const fs::path& place) {
  for (const std::string_view name : names("objects/pack", "refs", "info", layout::kPool))
    fs::create_directories(folder / name);
  const auto set = [&](std::string_view name, std::string_view bytes) {
    if (read_if_present(folder / name) != bytes) write_file_durably(folder / name, bytes);
  };
  set("HEAD", "ref: refs/heads/master\n");
  set("config", config_of(folder, place));
  for (const std::string_view name :
       {layout::kAuthor, layout::kExclude, layout::kUserGitDir, layout::kTags}) {
    if (!fs::exists(folder / name))
      write_file_durably(folder / name, name == layout::kExclude ? kLitterPatterns : "");
  }
}

fs::file_time_type file_time_now() { return fs::file_time_type::clock::now() - std::chrono::seconds(2); }

void sync_changes(const fs::path& folder, fs::file_time_type since) {
  // Another writer's temporary files come and go.
  std::error_code gone;
  if (fs::last_write_time(folder, gone) < since) {
    // No entry has been added here, but one may have been further down.
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, gone)) {
      if (entry.is_directory(gone)) sync_changes(entry, since);
    }
    return;
  }
  for (const fs::path& entry : fs::directory_iterator(folder, gone)) sync_changes(entry, since);
  auto synced = try_result([&] { sync_path(folder); });
  if (fs::exists(folder)) synced.value();
}

void sync_folders_above(const Mirror& mirror, const fs::path& path) {
  for (fs::path folder = path; !folder.empty();) {
    folder = folder.parent_path();
    if (fs::exists(mirror.path() / folder)) sync_path(mirror.path() / folder);
  }
}

void add_shallow_edges(const Mirror& mirror, const std::string& more) {
  if (more.empty()) return;
  const fs::path file = mirror.path() / layout::kShallow;
  const Descriptor merging = lock(mirror.path());
  const std::string edges = read_if_present(file) + more;
  const auto lines = split(edges, '\n');
  const std::set<std::string_view> distinct(lines.begin(), lines.end() - 1);
  write_file_durably(file, fmt::format("{}\n", fmt::join(distinct, "\n")));
}

std::vector<const git_diff_delta*> deltas_of(const Owned<git_diff>& diff) {
  std::vector<const git_diff_delta*> deltas(git_diff_num_deltas(diff.get()));
  for (std::size_t at = 0; at < deltas.size(); ++at) deltas[at] = git_diff_get_delta(diff.get(), at);
  return deltas;
}

}  // namespace helix::workspace::git
