#include "workspace/git/objects.hpp"

#include <algorithm>
#include <set>

#include "protocol/base/file.hpp"
#include "protocol/base/text.hpp"
#include "workspace/files/scratch.hpp"
#include "workspace/git/layout.hpp"
#include "workspace/git/lfs.hpp"

namespace helix::workspace::git {
namespace {

std::vector<git_oid> roots_of(const Mirror& mirror, const Repository& repository, bool with_bases) {
  std::vector<git_oid> roots;
  for (const std::string& ref : repository.refs("refs/")) {
    if (with_bases || !ref.starts_with(layout::kBaseRefs))
      check(git_reference_name_to_id(&roots.emplace_back(), repository.get(), ref.c_str()));
  }
  for (const fs::path& file : files_below(mirror.path() / layout::kPins)) {
    const std::string pins = read_file(file);
    for (const std::string_view line : split(pins, '\n')) {
      if (const auto id = leading_id(line)) roots.push_back(*id);
    }
  }
  return roots;
}

/// libgit2's own walks stop at the first gap, and a mirror of a shallow or partial clone has many.
void follow(const Repository& repository, std::vector<git_oid> pending, Reachable& reach) {
  ObjectSet absent;
  const auto is_there = [&](const git_oid& id) {
    if (reach.present.contains(id) || absent.contains(id)) return false;
    const bool exists = git_odb_exists_ext(repository.objects(), &id, GIT_ODB_LOOKUP_NO_REFRESH) == 1;
    (exists ? reach.present : absent).insert(id);
    return exists;
  };
  while (!pending.empty()) {
    const git_oid id = pending.back();
    pending.pop_back();
    if (!is_there(id)) continue;
    const auto object = make(git_object_lookup, repository.get(), &id, GIT_OBJECT_ANY);
    const git_object_t type = git_object_type(object.get());
    if (type == GIT_OBJECT_TAG) {
      pending.push_back(*git_tag_target_id(reinterpret_cast<git_tag*>(object.get())));
    } else if (type == GIT_OBJECT_COMMIT) {
      const auto* commit = reinterpret_cast<git_commit*>(object.get());
      for (unsigned at = 0; at < git_commit_parentcount(commit); ++at)
        pending.push_back(*git_commit_parent_id(commit, at));
      pending.push_back(*git_commit_tree_id(commit));
    } else if (type == GIT_OBJECT_TREE) {
      const auto* tree = reinterpret_cast<git_tree*>(object.get());
      for (std::size_t at = 0; at < git_tree_entrycount(tree); ++at) {
        const git_tree_entry* entry = git_tree_entry_byindex(tree, at);
        if (git_tree_entry_type(entry) == GIT_OBJECT_TREE) pending.push_back(*git_tree_entry_id(entry));
        if (git_tree_entry_type(entry) == GIT_OBJECT_BLOB) is_there(*git_tree_entry_id(entry));
      }
    }
  }
  reach.absent.insert(reach.absent.end(), absent.begin(), absent.end());
}

/// Keeps the user's tags of commits that stay.
void keep_tags(const Mirror& mirror, Reachable& reach) {
  const Repository repository(mirror);
  const std::string tags = read_file(mirror.path() / layout::kTags);
  std::string kept;
  std::vector<git_oid> ids;
  for (const std::string_view line : split(tags, '\n')) {
    const auto id = leading_id(line);
    const auto tagged = try_result([&] {
      const auto object = make(git_object_lookup, repository.get(), &id.value(), GIT_OBJECT_ANY);
      return *git_object_id(make(git_object_peel, object.get(), GIT_OBJECT_COMMIT).get());
    });
    if (!tagged.ok() || !reach.present.contains(tagged.value())) continue;
    kept += fmt::format("{}\n", line);
    ids.push_back(*id);
  }
  follow(repository, std::move(ids), reach);
  if (kept != tags) write_file_durably(mirror.path() / layout::kTags, kept);
}

/// A base says that the mirror has that commit and its history, so it goes before any of them.
void drop_bases(const Mirror& mirror, const ObjectSet& needed) {
  for (const std::string& ref : Repository(mirror).refs(std::string(layout::kBaseRefs))) {
    const auto id = leading_id(std::string_view(ref).substr(layout::kBaseRefs.size()));
    if (!id || !needed.contains(*id)) mirror.forget(ref.substr(layout::kKeptRefs.size()));
  }
}

/// Gives the files of the packs that are left.
std::set<fs::path> thin_packs(const Mirror& mirror, const ObjectSet& needed) {
  const fs::path folder = mirror.path() / "objects/pack";
  const auto is_whole = [](fs::path file) {
    return file.extension() == ".idx" && fs::exists(file.replace_extension(".pack"));
  };
  for (const fs::path& index : files_below(folder)) {
    if (!is_whole(index)) continue;
    std::vector<git_oid> ids = ids_in(open_pack(index));
    if (std::erase_if(ids, [&](const git_oid& id) { return !needed.contains(id); }) > 0)
      replace_pack(mirror, index, ids, false);
  }
  std::set<fs::path> left;
  for (fs::path& file : files_below(folder)) {
    if (is_whole(file)) left.insert({fs::path(file), file.replace_extension(".pack")});
  }
  return left;
}

bool is_needed_content(const fs::path& file, const ObjectSet& needed) {
  const std::string pointer = lfs::pointer_to(file.filename().string(), fs::file_size(file));
  git_oid id;
  check(git_odb_hash(&id, pointer.data(), pointer.size(), GIT_OBJECT_BLOB));
  return needed.contains(id);
}

}  // namespace

std::optional<git_oid> leading_id(std::string_view line) {
  git_oid id;
  if (line.size() < GIT_OID_HEXSZ || git_oid_fromstrn(&id, line.data(), GIT_OID_HEXSZ) != 0)
    return std::nullopt;
  return id;
}

std::string lines_of(const std::vector<git_oid>& ids) {
  std::string lines;
  for (const git_oid& id : ids) lines += text_of(id) + '\n';
  return lines;
}

std::vector<fs::path> files_below(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code gone;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, gone)) {
    if (entry.is_symlink(gone)) continue;
    if (entry.is_regular_file(gone)) files.push_back(entry);
    if (entry.is_directory(gone)) std::ranges::move(files_below(entry), std::back_inserter(files));
  }
  return files;
}

std::optional<git_oid> loose_id(const fs::path& file) {
  const std::string digits = file.parent_path().filename().string() + file.filename().string();
  return digits.size() == GIT_OID_HEXSZ ? leading_id(digits) : std::nullopt;
}

Owned<git_odb> open_pack(const fs::path& index) {
  auto pack = make(git_odb_new);
  git_odb_backend* backend = nullptr;
  check(git_odb_backend_one_pack(&backend, index.c_str()));
  check(git_odb_add_backend(pack.get(), backend, 1));
  return pack;
}

std::vector<git_oid> ids_in(const Owned<git_odb>& objects) {
  std::vector<git_oid> ids;
  const auto collect = [](const git_oid* id, void* into) {
    static_cast<std::vector<git_oid>*>(into)->push_back(*id);
    return 0;
  };
  check(git_odb_foreach(objects.get(), collect, &ids));
  return ids;
}

void replace_pack(const Mirror& mirror, const fs::path& index, const std::vector<git_oid>& kept,
                  bool is_damaged) {
  if (!kept.empty()) {
    // It is made aside, since git takes a pack that has the new one's name for the new one.
    const Scratch scratch(mirror.data_dir());
    const fs::path made = scratch.path() / "pack";
    const std::string name(trim(run(mirror,
                                    {"pack-objects", "--quiet", "--delta-base-offset", "--window=0",
                                     is_damaged ? "--no-reuse-object" : "--reuse-object", made},
                                    lines_of(kept))));
    sync_changes(scratch.path());
    for (const char* kind : {"pack", "idx"}) {
      const std::string file = fmt::format("pack-{}.{}", name, kind);
      fs::rename(scratch.path() / file, index.parent_path() / file);
    }
    sync_path(index.parent_path());
    if (index.stem() == "pack-" + name) return;
  }
  for (const char* kind : {".pack", ".idx", ".rev"}) fs::remove(fs::path(index).replace_extension(kind));
}

Descriptor lock_out_writers(const Mirror& mirror) { return lock(mirror.path() / "objects"); }

Reachable reach_of(const Mirror& mirror, bool with_bases) {
  const Repository repository(mirror);
  Reachable reach;
  follow(repository, roots_of(mirror, repository, with_bases), reach);
  return reach;
}

void remove_unneeded(const Mirror& mirror, bool with_bases) {
  const auto began = file_time_now();
  Reachable reach = reach_of(mirror, with_bases);
  drop_bases(mirror, reach.present);
  keep_tags(mirror, reach);
  const std::set<fs::path> packs = thin_packs(mirror, reach.present);
  for (const fs::path& file : files_below(mirror.path() / "objects")) {
    const auto id = loose_id(file);
    if (id ? !reach.present.contains(*id) : !packs.contains(file)) fs::remove(file);
  }
  for (const fs::path& file : files_below(mirror.path() / layout::kLfs)) {
    if (!is_needed_content(file, reach.present)) fs::remove(file);
  }
  for (const std::string_view part : {std::string_view("objects"), layout::kLfs})
    sync_changes(mirror.path() / part, began);
}

}  // namespace helix::workspace::git
