#include "workspace/git/packs.hpp"

#include <fmt/format.h>

#include <ranges>
#include <set>
#include <sstream>

#include "protocol/base/crypto.hpp"
#include "protocol/base/file.hpp"
#include "protocol/base/text.hpp"
#include "workspace/files/scratch.hpp"
#include "workspace/git/layout.hpp"
#include "workspace/git/objects.hpp"

namespace helix::workspace {
namespace {

constexpr std::size_t kMaxOfferedBases = 256;
/// Every use of a mirror opens all of its packs, and a model's every edit travels by itself. So a small pack
/// is taken apart, which also lets `collect_garbage` remove its objects.
constexpr std::uintmax_t kMaxUnpackedBytes = 32 << 10;
/// Stands for the user's git folder in a mirror of another machine's checkout. It never exists.
constexpr std::string_view kNoGitDir = "no-checkout";

/// Puts a pack with its index in `folder`, and gives the path of the index.
fs::path index_pack(const fs::path& file, const fs::path& folder) {
  const auto indexer = git::make(git_indexer_new, folder.c_str(), 0U, nullptr, nullptr);
  git_indexer_progress progress{};
  read_pieces(file, [&](std::string_view piece) {
    git::check(git_indexer_append(indexer.get(), piece.data(), piece.size(), &progress));
  });
  git::check(git_indexer_commit(indexer.get(), &progress));
  return folder / fmt::format("pack-{}.idx", git_indexer_name(indexer.get()));
}

void unpack(const Mirror& mirror, const fs::path& index) {
  const auto pack = git::open_pack(index);
  std::vector<git_oid> ids = git::ids_in(pack);
  // A pack begins with its newest commit. Going backwards, no commit is there before all that it needs.
  const git::Repository repository(mirror);
  for (git_oid& id : ids | std::views::reverse) {
    const auto object = git::make(git_odb_read, pack.get(), &id);
    git::check(git_odb_write(&id, repository.objects(), git_odb_object_data(object.get()),
                             git_odb_object_size(object.get()), git_odb_object_type(object.get())));
  }
}

std::string decoded(const std::string& setting) { return from_base64(setting).value_or(""); }

std::string id_in_line(std::string_view line) { return std::string(line.substr(0, line.find(' '))); }

}  // namespace

ObjectIds lacking(const Mirror& mirror, ObjectIds ids) {
  const git::Repository repository(mirror);
  std::erase_if(ids, [&](const std::string& id) { return repository.has(id); });
  return ids;
}

ObjectIds gaps_in(const Mirror& mirror, const ObjectIds& commits) {
  const git::Repository repository(mirror);
  std::vector<std::pair<git_oid, git_object_t>> pending;
  for (const std::string& commit : commits) {
    const git_oid id = git::parse_id(commit);
    pending.emplace_back(*git_commit_tree_id(git::make(git_commit_lookup, repository.get(), &id).get()),
                         GIT_OBJECT_TREE);
  }
  std::set<std::string> seen;
  ObjectIds gaps;
  while (!pending.empty()) {
    const auto [id, type] = pending.back();
    pending.pop_back();
    const auto [text, is_new] = seen.insert(git::text_of(id));
    if (!is_new || type == GIT_OBJECT_COMMIT) continue;
    if (!repository.has(*text)) {
      gaps.push_back(*text);
    } else if (type == GIT_OBJECT_TREE) {
      const auto tree = git::make(git_tree_lookup, repository.get(), &id);
      for (std::size_t at = 0; at < git_tree_entrycount(tree.get()); ++at) {
        const git_tree_entry* entry = git_tree_entry_byindex(tree.get(), at);
        pending.emplace_back(*git_tree_entry_id(entry), git_tree_entry_type(entry));
      }
    }
  }
  return gaps;
}

ObjectIds bases_of(const Mirror& mirror) {
  ObjectIds bases;
  for (const std::string& ref : git::Repository(mirror).refs(std::string(layout::kBaseRefs))) {
    if (bases.size() < kMaxOfferedBases) bases.push_back(ref.substr(layout::kBaseRefs.size()));
  }
  return bases;
}

void write_pack(const Mirror& mirror, const ObjectIds& wants, const ObjectIds& haves, const fs::path& file) {
  const git::Repository repository(mirror);
  std::string revisions;
  for (const auto& [ids, sign] : {std::pair(&wants, ""), {&haves, "^"}}) {
    for (const std::string& id : *ids) {
      if (repository.has(id)) revisions += fmt::format("{}{}\n", sign, id);
    }
  }
  // libgit2 can walk neither a shallow history nor one with gaps.
  std::string objects = git::run(
      mirror,
      {"rev-list", "--topo-order", "--objects", "--no-object-names", "--missing=allow-any", "--stdin"},
      std::move(revisions));
  const std::string hash = git::run(
      mirror, {"-c", "core.fsync=none", "pack-objects", "--quiet", "--delta-base-offset", "--window=0", file},
      std::move(objects));
  fs::rename(fmt::format("{}-{}.pack", file.string(), trim(hash)), file);
}

void add_pack(const Mirror& mirror, const fs::path& file) {
  const Descriptor guard = mirror.writing();
  if (fs::file_size(file) <= kMaxUnpackedBytes) return unpack(mirror, index_pack(file, file.parent_path()));
  index_pack(file, mirror.path() / "objects/pack");
}

ObjectIds MirrorSettings::tagged() const {
  ObjectIds ids;
  const std::string lines = decoded(tags);
  for (const std::string_view line : split(lines, '\n')) {
    if (!line.empty()) ids.push_back(id_in_line(line));
  }
  return ids;
}

MirrorSettings settings_of(const Mirror& mirror) {
  const auto encoded = [&](std::string_view name) {
    return to_base64(git::read_if_present(mirror.path() / name));
  };
  return {encoded(layout::kAuthor),    encoded(layout::kExclude),     encoded(layout::kTags),
          encoded(layout::kShallow),   encoded(layout::kLineEndings), encoded(layout::kGlobalAttributes),
          encoded(layout::kAttributes)};
}

void adopt_edges(const Mirror& mirror, const MirrorSettings& settings) {
  git::add_shallow_edges(mirror, decoded(settings.shallow));
}

void adopt_settings(const Mirror& mirror, const MirrorSettings& settings) {
  const auto update = [&](std::string_view name, const std::string& bytes) {
    if (git::read_if_present(mirror.path() / name) != bytes) write_file_durably(mirror.path() / name, bytes);
  };
  const git::Repository repository(mirror);
  const std::string offered = decoded(settings.tags);
  std::string tags;
  for (const std::string_view line : split(offered, '\n')) {
    if (!line.empty() && repository.has(id_in_line(line))) tags += fmt::format("{}\n", line);
  }
  update(layout::kAuthor, decoded(settings.author));
  update(layout::kExclude, decoded(settings.exclude));
  update(layout::kTags, tags);
  update(layout::kLineEndings, decoded(settings.line_endings));
  update(layout::kGlobalAttributes, decoded(settings.global_attributes));
  update(layout::kAttributes, decoded(settings.attributes));
  git::complete_mirror(mirror.path(), mirror.path());
  if (read_file(mirror.path() / layout::kUserGitDir).empty())
    update(layout::kUserGitDir, mirror.path() / kNoGitDir);
}

std::optional<StampedRef> stamped_ref(const Mirror& mirror, const std::string& name) {
  // The stamp is read first and written last, so it never claims more than the ref has.
  StampedRef ref{name};
  std::istringstream(git::read_if_present(mirror.path() / layout::kStamps / name)) >> ref.term >> ref.moves;
  const auto commit = mirror.kept(name);
  // A ref whose commit was lost to damage is as good as none, so that another node supplies both.
  if (!commit || !git::Repository(mirror).has(*commit)) return std::nullopt;
  ref.commit = *commit;
  return ref;
}

std::vector<StampedRef> stamped_refs(const Mirror& mirror) {
  std::vector<StampedRef> refs;
  for (const std::string& full : git::Repository(mirror).refs(std::string(layout::kKeptRefs))) {
    if (auto ref = stamped_ref(mirror, full.substr(layout::kKeptRefs.size())))
      refs.push_back(std::move(*ref));
  }
  return refs;
}

void keep_if_later(const Mirror& mirror, const StampedRef& ref) {
  const Descriptor guard = mirror.writing();
  const fs::path stamps = mirror.path() / layout::kStamps;
  fs::create_directory(stamps);
  const Descriptor comparing = lock(stamps);
  const auto present = stamped_ref(mirror, ref.name);
  if (present && !ref.is_later_than(*present)) return;
  mirror.keep(ref.name, ref.commit);
  if (ref.moves > 0) write_file_durably(stamps / ref.name, fmt::format("{} {}\n", ref.term, ref.moves));
}

}  // namespace helix::workspace
