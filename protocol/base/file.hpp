#pragma once

/// Whole-file reads and writes. Each throws an error that names the path and the system's reason.

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace helix {

namespace fs = std::filesystem;

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  /// Opens a path with `open`'s flags; the descriptor is closed on exec.
  static Descriptor open(const fs::path& path, int flags, unsigned mode = 0600);
  int get() const { return fd_; }

 private:
  int fd_;
};

std::string read_file(const fs::path& path);

/// Creates or overwrites a file, and any missing folders above it. Nothing is synced.
void write_file(const fs::path& path, std::string_view bytes);

/// Replaces a file in one step with one that only its owner can read. It is on disk on return.
void write_file_durably(const fs::path& path, std::string_view bytes);

/// Replaces a leading `~` with the home folder, and resolves a relative path against `base`.
fs::path expand_path(std::string_view path, const fs::path& base);

/// A new private folder under `parent`, removed with all it holds when this object goes.
class TempDir {
 public:
  explicit TempDir(const fs::path& parent = fs::temp_directory_path());
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

/// Shows a file of any size, piece by piece. Throws as `read_file` does.
void read_pieces(const fs::path& path, const std::function<void(std::string_view)>& visit);

/// Puts a file's bytes, or a folder's entries, on disk. Throws as `read_file` does.
void sync_path(const fs::path& path);

}  // namespace helix
