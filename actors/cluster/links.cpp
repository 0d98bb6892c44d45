#include "actors/cluster/links.hpp"

#include <spdlog/spdlog.h>

namespace helix::actors {
namespace {

/// Whatever is still wrong is noted again well within this.
constexpr auto kProblemLife = std::chrono::seconds(15);

}  // namespace

std::optional<std::string> link_refusal(const Hello& own, const Hello& other) {
  if (other.version != own.version) {
    return fmt::format("{} is refused: it runs Helix {}, and {} runs {}", other.name, other.version, own.name,
                       own.version);
  }
  if (other.name == own.name)
    return fmt::format("{} is refused: it has the certificate of {} too", other.address, own.name);
  if (!own.journal.empty() && !other.journal.empty() && other.journal != own.journal) {
    return fmt::format("{} is refused: it keeps another journal; several replicas need the same `etcd`",
                       other.name);
  }
  return std::nullopt;
}

void Problems::note(const std::string& subject, const std::string& line) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(noted_[subject], {line, now()}).line != line) spdlog::warn("cluster: {}", line);
}

void Problems::clear(const std::string& subject) {
  const std::lock_guard lock(mutex_);
  noted_.erase(subject);
}

std::vector<std::string> Problems::lines() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> lines;
  for (const auto& [subject, noted] : noted_) {
    if (now() - noted.at < kProblemLife) lines.push_back(noted.line);
  }
  return lines;
}

}  // namespace helix::actors
