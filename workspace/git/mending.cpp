#include "workspace/git/mending.hpp"

#include <openssl/evp.h>
#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <set>

#include "protocol/base/crypto.hpp"
#include "protocol/base/file.hpp"
#include "protocol/base/text.hpp"
#include "workspace/git/layout.hpp"
#include "workspace/git/objects.hpp"

namespace helix::workspace {
namespace {

constexpr std::size_t kSumBytes = GIT_OID_RAWSZ;
constexpr std::string_view kPackStart{"PACK\0\0\0\2", 8};
/// Where an index says how many objects its pack has, in four bytes as the pack's own header does.
constexpr std::streamoff kIndexCountOffset = 8 + 255 * 4;

class Sha1 {
 public:
  Sha1() { EVP_DigestInit_ex(context_.get(), EVP_sha1(), nullptr); }
  void add(std::string_view bytes) { EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()); }
  bool is(const void* sum) {
    std::array<unsigned char, kSumBytes> own{};
    EVP_DigestFinal_ex(context_.get(), own.data(), nullptr);
    return std::equal(own.begin(), own.end(), static_cast<const unsigned char*>(sum));
  }

 private:
  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

/// A negative offset counts from the end. Bytes that the file lacks are zeros.
std::string bytes_at(const fs::path& file, std::streamoff offset, std::size_t count) {
  std::string bytes(count, '\0');
  std::ifstream stream(file, std::ios::binary);
  // Being unable to look, as for want of descriptors, must never pass for damage.
  if (!stream) fail(ErrorKind::internal, "cannot read {}", file.string());
  stream.seekg(offset, offset < 0 ? std::ios::end : std::ios::beg)
      .read(bytes.data(), static_cast<std::streamsize>(count));
  return bytes;
}

std::string sum_at(const fs::path& file, std::streamoff from_end) {
  return bytes_at(file, -from_end * static_cast<std::streamoff>(kSumBytes), kSumBytes);
}

/// A pack and its index each end in the SHA-1 of all before.
bool has_its_sum(const fs::path& file) {
  std::uintmax_t left = fs::file_size(file);
  if (left <= kSumBytes) return false;
  left -= kSumBytes;
  Sha1 sum;
  read_pieces(file, [&](std::string_view piece) {
    piece = piece.substr(0, left);
    sum.add(piece);
    left -= piece.size();
  });
  return sum.is(sum_at(file, 1).data());
}

/// libgit2 is not asked, since it never returns from an object that is cut short.
bool is_whole_object(const fs::path& file, const git_oid& id) {
  z_stream stream{};
  if (inflateInit(&stream) != Z_OK) fail(ErrorKind::internal, "there is no memory to read {}", file.string());
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ending(&stream, inflateEnd);
  Sha1 sum;
  int status = Z_OK;
  read_pieces(file, [&](std::string_view piece) {
    if (status == Z_STREAM_END) status = Z_DATA_ERROR;
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(piece.data()));
    stream.avail_in = static_cast<uInt>(piece.size());
    while (status == Z_OK && stream.avail_in > 0) {
      std::array<char, 16384> block;
      stream.next_out = reinterpret_cast<Bytef*>(block.data());
      stream.avail_out = block.size();
      status = inflate(&stream, Z_NO_FLUSH);
      sum.add({block.data(), block.size() - stream.avail_out});
    }
  });
  return status == Z_STREAM_END && stream.avail_in == 0 && sum.is(id.id);
}

bool is_whole_content(const fs::path& file) {
  Digest digest;
  read_pieces(file, [&digest](std::string_view piece) { digest.add(piece); });
  return digest.hex() == file.filename();
}

/// The lines of a file that begin with an id, and have nothing odd after it.
std::string whole_lines(const std::string& text, bool name_tags) {
  std::string kept;
  for (const std::string_view line : split(text, '\n')) {
    if (!git::leading_id(line)) continue;
    const std::string rest(line.substr(GIT_OID_HEXSZ));
    int valid = 0;
    if (rest.starts_with(" refs/tags/") && rest.find('\0') == std::string::npos)
      git_reference_name_is_valid(&valid, rest.c_str() + 1);
    if (name_tags ? valid != 0 : rest.empty()) kept += fmt::format("{}\n", line);
  }
  return kept;
}

struct MirrorDamage {
  std::vector<fs::path> files;            ///< that are of no more use
  std::set<fs::path> packs;               ///< by their indexes
  std::map<fs::path, std::string> lists;  ///< with what is whole of each

  bool empty() const { return files.empty() && packs.empty() && lists.empty(); }
};

class Inspector {
 public:
  Inspector(const Mirror& mirror, InspectionDepth inspection)
      : path_(mirror.path()), inspection_(inspection) {
    struct stat mark {};
    if (inspection == InspectionDepth::quick && ::stat((path_ / layout::kInspected).c_str(), &mark) == 0)
      since_ = mark.st_mtim.tv_sec;
  }

  MirrorDamage inspect() const {
    MirrorDamage damage;
    for (const fs::path& file : git::files_below(path_ / "objects")) {
      if (const auto id = git::loose_id(file)) {
        if (is_new(file) && !is_whole_object(file, *id)) damage.files.push_back(file);
      } else if (file.filename().string().starts_with("pack-") &&
                 (file.extension() == ".idx" || file.extension() == ".pack")) {
        const fs::path index = fs::path(file).replace_extension(".idx");
        if (file == index ? !is_whole_pack(index) : !fs::exists(index)) damage.packs.insert(index);
      }
    }
    for (const fs::path& file : git::files_below(path_ / layout::kLfs / "objects")) {
      if (is_new(file) && !is_whole_content(file)) damage.files.push_back(file);
    }
    for (const fs::path& ref : git::files_below(path_ / "refs")) {
      if (ref.extension() == ".lock" || !is_new(ref)) continue;
      const std::string text = git::read_if_present(ref);
      if (text.empty() || whole_lines(text, false) != text) damage.files.push_back(ref);
    }
    for (const std::string_view name : {layout::kTags, layout::kShallow}) {
      const std::string text = git::read_if_present(path_ / name);
      if (std::string whole = whole_lines(text, name == layout::kTags); whole != text)
        damage.lists[path_ / name] = std::move(whole);
    }
    return damage;
  }

 private:
  bool is_new(const fs::path& file) const {
    struct stat status {};
    return ::stat(file.c_str(), &status) == 0 && status.st_ctim.tv_sec >= since_;
  }

  bool is_whole_pack(const fs::path& index) const {
    const fs::path pack = fs::path(index).replace_extension(".pack");
    return fs::exists(pack) && has_its_sum(index) && sum_at(index, 2) == sum_at(pack, 1) &&
           bytes_at(pack, 0, kPackStart.size()) == kPackStart &&
           (inspection_ == InspectionDepth::quick || has_its_sum(pack));
  }

  const fs::path& path_;
  InspectionDepth inspection_;
  std::time_t since_ = 0;
};

/// Gives a damaged pack the two ends that its index expects, without which nothing would open it.
void patch_ends(const fs::path& pack, const fs::path& index) {
  const std::string start = std::string(kPackStart) + bytes_at(index, kIndexCountOffset, 4);
  const std::string sum = sum_at(index, 2);
  const bool has_end = sum_at(pack, 1) == sum;
  fs::permissions(pack, fs::perms::owner_write, fs::perm_options::add);
  std::fstream stream(pack, std::ios::binary | std::ios::in | std::ios::out);
  stream << start;
  if (!has_end) stream.seekp(0, std::ios::end) << sum;
  if (!stream.flush())
    fail(ErrorKind::internal, "cannot write {}: {}", pack.string(), std::generic_category().message(errno));
}

std::vector<git_oid> whole_objects_in(const fs::path& index) {
  const auto pack = git::open_pack(index);
  std::vector<git_oid> ids = git::ids_in(pack);
  std::erase_if(ids, [&](const git_oid& id) {
    git_odb_object* found = nullptr;
    if (git_odb_read(&found, pack.get(), &id) != 0) return true;
    const git::Owned<git_odb_object> object(found);
    git_oid actual;
    return git_odb_hash(&actual, git_odb_object_data(found), git_odb_object_size(found),
                        git_odb_object_type(found)) != 0 ||
           git_oid_equal(&actual, &id) == 0;
  });
  return ids;
}

void salvage(const Mirror& mirror, const fs::path& index) {
  const fs::path pack = fs::path(index).replace_extension(".pack");
  if (!fs::exists(pack)) return git::replace_pack(mirror, index, {}, true);
  if (has_its_sum(pack)) {
    fs::remove(index);
    git::run(mirror, {"index-pack", pack});
    return;
  }
  if (!fs::exists(index) || !has_its_sum(index)) return git::replace_pack(mirror, index, {}, true);
  patch_ends(pack, index);
  git::replace_pack(mirror, index, whole_objects_in(index), true);
}

void repair(const Mirror& mirror, const MirrorDamage& damage) {
  const auto began = git::file_time_now();
  // A base says that the mirror has that commit and all its history, which may no longer be so.
  for (const fs::path& base : git::files_below(mirror.path() / layout::kBaseRefs)) {
    if (git::leading_id(base.filename().string())) mirror.pin(base.filename());
    fs::remove(base);
  }
  git::sync_changes(mirror.path() / "refs", began);
  for (const fs::path& file : damage.files) fs::remove(file);
  for (const auto& [file, whole] : damage.lists) write_file_durably(file, whole);
  for (const fs::path& index : damage.packs) salvage(mirror, index);
  git::sync_changes(mirror.path() / "objects", began);
}

}  // namespace

bool mend(const Mirror& mirror, InspectionDepth inspection) {
  git::complete_mirror(mirror.path(), mirror.path());
  const auto began = git::file_time_now();
  Descriptor guard = mirror.writing();
  MirrorDamage damage = Inspector(mirror, inspection).inspect();
  if (!damage.empty()) {
    // What looked wrong may have been half written, or mended since by another.
    guard = Descriptor();
    guard = git::lock_out_writers(mirror);
    damage = Inspector(mirror, InspectionDepth::thorough).inspect();
    if (!damage.empty()) repair(mirror, damage);
  }
  write_file(mirror.path() / layout::kInspected, "");
  fs::last_write_time(mirror.path() / layout::kInspected, began);
  return !damage.empty();
}

}  // namespace helix::workspace
