#include "workspace/git/lfs.hpp"

#include "protocol/base/crypto.hpp"
#include "workspace/git/layout.hpp"
#include "workspace/git/library.hpp"

namespace helix::workspace::lfs {
namespace {

constexpr std::string_view kPointerStart = "version https://git-lfs.github.com/spec/v1\noid sha256:";
constexpr std::size_t kDigestDigits = 64;

}  // namespace

std::optional<fs::path> place_of(std::string_view blob) {
  if (!blob.starts_with(kPointerStart)) return std::nullopt;
  const std::string_view rest = blob.substr(kPointerStart.size());
  if (rest.find_first_not_of("0123456789abcdef") != kDigestDigits) return std::nullopt;
  return fs::path("lfs/objects") / rest.substr(0, 2) / rest.substr(2, 2) / rest.substr(0, kDigestDigits);
}

std::optional<fs::path> find(const Mirror& mirror, std::string_view blob) {
  const auto place = place_of(blob);
  if (!place) return std::nullopt;
  for (const fs::path& git_dir : {mirror.path(), fs::path(read_file(mirror.path() / layout::kUserGitDir))}) {
    if (fs::exists(git_dir / *place)) return git_dir / *place;
  }
  return std::nullopt;
}

std::string pointer_to(std::string_view digest, std::uintmax_t bytes) {
  return fmt::format("{}{}\nsize {}\n", kPointerStart, digest, bytes);
}

std::string store(const Mirror& mirror, std::string_view content) {
  if (content.empty() || place_of(content)) return std::string(content);
  std::string pointer = pointer_to(to_hex(sha256(content)), content.size());
  const fs::path place = *place_of(pointer);
  write_file_durably(mirror.path() / place, content);
  git::sync_folders_above(mirror, place.parent_path());
  return pointer;
}

}  // namespace helix::workspace::lfs
