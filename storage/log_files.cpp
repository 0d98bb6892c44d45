#include "storage/log_files.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <rocksdb/env.h>
#include <rocksdb/file_system.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstring>
#include <map>
#include <mutex>

#include "protocol/base/crypto.hpp"
#include "protocol/base/error.hpp"

#ifdef __x86_64__
namespace rocksdb::crc32c {

/// Stands in front of RocksDB's own checksum of log records. Distributions build that without the processor's
/// instruction for it, and it then takes a fifth of the writer's time.
__attribute__((target("sse4.2"))) std::uint32_t Extend(  // NOLINT(readability-identifier-naming)
    std::uint32_t crc, const char* bytes, std::size_t size) {
  if (!__builtin_cpu_supports("sse4.2")) {
    static auto* const original =
        reinterpret_cast<decltype(&Extend)>(dlsym(RTLD_NEXT, "_ZN7rocksdb6crc32c6ExtendEjPKcm"));
    return original(crc, bytes, size);
  }
  crc = ~crc;
  for (std::uint64_t word = 0; size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
    std::memcpy(&word, bytes, sizeof word);
    crc = static_cast<std::uint32_t>(__builtin_ia32_crc32di(crc, word));
  }
  for (; size > 0; ++bytes, --size) crc = __builtin_ia32_crc32qi(crc, static_cast<unsigned char>(*bytes));
  return ~crc;
}

}  // namespace rocksdb::crc32c
#endif

namespace helix::storage {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

constexpr std::size_t kMarkBytes = 16;
/// A disk writes this much whole or not at all.
constexpr std::size_t kSectorBytes = 512;
/// Direct writes are of whole blocks.
constexpr std::size_t kBlockBytes = 4096;
constexpr std::size_t kBufferBytes = 256 << 10;
constexpr std::size_t kFilledAheadBytes = 4 * kBufferBytes;

using Length = std::atomic<std::uint64_t>;

IOStatus status_of(const std::function<void()>& work) {
  const auto outcome = attempt(work);
  return outcome.ok() ? IOStatus::OK() : IOStatus::IOError(outcome.error().what());
}

class LogFile final : public rocksdb::FSWritableFile {
 public:
  LogFile(std::string path, std::string mark, std::shared_ptr<Length> length)
      : path_(std::move(path)),
        mark_(std::move(mark)),
        length_(std::move(length)),
        file_(Descriptor::open(path_, O_WRONLY | O_CREAT | O_TRUNC)) {
    // A file system that refuses this takes the same writes through its cache.
    fcntl(file_.get(), F_SETFL, O_DIRECT);
  }

  using FSWritableFile::Append;
  IOStatus Append(const rocksdb::Slice& data, const IOOptions&, IODebugContext*) override {
    return status_of([&] {
      std::string_view rest = data.ToStringView();
      // A sector that had no room for a mark must not be left as it was while later ones are written.
      if (const std::size_t room = room_in_sector(*length_); room < kMarkBytes)
        rest.remove_prefix(write_piece(rest.substr(0, room), RWF_DSYNC));
      while (!rest.empty()) rest.remove_prefix(write_piece(rest, 0));
      // A long write would only be slowed by going over the same blocks twice.
      if (filled_ == written_ && data.size() < kBufferBytes) fill_ahead();
    });
  }

  IOStatus Flush(const IOOptions&, IODebugContext*) override { return IOStatus::OK(); }

  IOStatus Sync(const IOOptions&, IODebugContext*) override {
    return status_of([this] { require(fdatasync(file_.get()) == 0); });
  }
  bool IsSyncThreadSafe() const override { return true; }

  IOStatus Close(const IOOptions&, IODebugContext*) override {
    return status_of([this] { require(ftruncate(file_.get(), static_cast<off_t>(*length_)) == 0); });
  }

  std::uint64_t GetFileSize(const IOOptions&, IODebugContext*) override { return *length_; }

 private:
  void require(bool done) const {
    if (!done) fail(Code::internal, "{}: {}", path_, std::generic_category().message(errno));
  }

  static std::size_t room_in_sector(std::uint64_t offset) { return kSectorBytes - offset % kSectorBytes; }

  /// Writes the last block again, with as much of `bytes` after it as the buffer takes, and returns how much.
  std::size_t write_piece(std::string_view bytes, int flags) {
    const std::size_t kept = *length_ % kBlockBytes;
    const std::size_t end = kept + bytes.copy(&buffer_[kept], kBufferBytes - kept);
    const std::size_t size = (end + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
    put_filler((end + kMarkBytes - 1) / kMarkBytes * kMarkBytes, size);
    if (const std::size_t room = room_in_sector(end); room < kMarkBytes) {
      std::memset(&buffer_[end], 0, room);
    } else if (end < size) {
      mark_.copy(&buffer_[end], kMarkBytes);
    }
    write_out(size, *length_ - kept, flags);
    std::memmove(buffer_.data(), buffer_.data() + end - end % kBlockBytes, end % kBlockBytes);
    written_ = *length_ - kept + size;
    filled_ = std::max(filled_, written_);
    *length_ += end - kept;
    return end - kept;
  }

  void fill_ahead() {
    put_filler(kBlockBytes, kBufferBytes);
    std::array<iovec, kFilledAheadBytes / kBufferBytes> filler{};
    filler.fill({&buffer_[kBlockBytes], kBufferBytes - kBlockBytes});
    const ssize_t count = pwritev(file_.get(), filler.data(), filler.size(), static_cast<off_t>(filled_));
    require(count > 0);
    filled_ += static_cast<std::size_t>(count);
  }

  void put_filler(std::size_t from, std::size_t to) {
    for (; from < to; from += kMarkBytes) std::memcpy(&buffer_[from], mark_.data(), kMarkBytes);
  }

  void write_out(std::size_t size, std::uint64_t offset, int flags) {
    for (std::size_t done = 0; done < size;) {
      const iovec rest{&buffer_[done], size - done};
      const auto at = static_cast<off_t>(offset + done);
      // Only the rare write that syncs itself is a `pwritev2`, so that a trace can tell it apart.
      const ssize_t count =
          flags == 0 ? pwritev(file_.get(), &rest, 1, at) : pwritev2(file_.get(), &rest, 1, at, flags);
      require(count > 0);
      done += static_cast<std::size_t>(count);
    }
  }

  const std::string path_;
  const std::string mark_;
  const std::shared_ptr<Length> length_;  ///< of the records alone
  const Descriptor file_;
  std::uint64_t written_ = 0;  ///< where the last write ended
  std::uint64_t filled_ = 0;   ///< where the file does
  /// Between writes it begins with the records' last, partial block.
  alignas(kBlockBytes) std::array<char, kBufferBytes> buffer_{};
};

class LogFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  explicit LogFileSystem(fs::path folder) : FileSystemWrapper(Default()), folder_(std::move(folder)) {}

  const char* Name() const override { return "LogFileSystem"; }

  /// The logs are cut here: after it is certain that nobody is writing them, and before they are read.
  IOStatus LockFile(const std::string& path, const IOOptions& options, rocksdb::FileLock** lock,
                    IODebugContext* debug) override {
    const IOStatus locked = target()->LockFile(path, options, lock, debug);
    return locked.ok() ? status_of([this] { cut_logs(); }) : locked;
  }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file, IODebugContext* debug) override {
    if (!is_log(path)) return target()->NewWritableFile(path, options, file, debug);
    const auto length = std::make_shared<Length>();
    const std::lock_guard lock(mutex_);
    std::erase_if(lengths_, [](const auto& each) { return each.second.expired(); });
    lengths_[fs::path(path).filename()] = length;
    return status_of([&] { *file = std::make_unique<LogFile>(path, mark_of(path), length); });
  }

  /// With the next, this has a checkpoint copy the records of a log that is still open.
  IOStatus GetFileSize(const std::string& path, const IOOptions& options, std::uint64_t* size,
                       IODebugContext* debug) override {
    const auto length = length_of(path);
    if (!length) return target()->GetFileSize(path, options, size, debug);
    *size = *length;
    return IOStatus::OK();
  }

  IOStatus LinkFile(const std::string& path, const std::string& link, const IOOptions& options,
                    IODebugContext* debug) override {
    return length_of(path) ? IOStatus::NotSupported() : target()->LinkFile(path, link, options, debug);
  }

 private:
  bool is_log(const fs::path& path) const {
    return path.extension() == ".log" && path == folder_ / path.filename();
  }

  std::string mark_of(const fs::path& log) const {
    return sha256({secret_, log.filename().string()}).substr(0, kMarkBytes);
  }

  /// Null unless it is a log, and open.
  std::shared_ptr<Length> length_of(const fs::path& path) {
    if (!is_log(path)) return nullptr;
    const std::lock_guard lock(mutex_);
    return lengths_[path.filename()].lock();
  }

  void cut_logs() {
    // No record can hold a mark, since nobody who writes one knows this.
    const fs::path secret_file = folder_ / "FILLER";
    if (!fs::exists(secret_file)) write_file_durably(secret_file, random_bytes(kMarkBytes));
    secret_ = read_file(secret_file);
    for (const auto& entry : fs::directory_iterator(folder_)) {
      const fs::path& path = entry.path();
      if (!is_log(path)) continue;
      const std::string bytes = read_file(path);
      if (const void* end = memmem(bytes.data(), bytes.size(), mark_of(path).data(), kMarkBytes))
        fs::resize_file(path, static_cast<std::uintmax_t>(static_cast<const char*>(end) - bytes.data()));
    }
  }

  const fs::path folder_;
  std::string secret_;
  std::mutex mutex_;
  std::map<fs::path, std::weak_ptr<Length>> lengths_;
};

}  // namespace

std::unique_ptr<rocksdb::Env> make_log_environment(const fs::path& folder) {
  return rocksdb::NewCompositeEnv(std::make_shared<LogFileSystem>(folder));
}

}  // namespace helix::storage
