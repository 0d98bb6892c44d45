#include "actors/mesh/links.hpp"

#include <spdlog/spdlog.h>

#include <set>

namespace helix::actors {
namespace {

/// Whatever is still wrong is noted again well within this.
constexpr auto kProblemLife = std::chrono::seconds(5);
constexpr auto kLogPause = std::chrono::seconds(5);
constexpr auto kRepeatPause = std::chrono::minutes(1);

}  // namespace

std::optional<std::string> link_refusal(const Hello& own, const Hello& other) {
  if (!own.refusal.empty()) return own.refusal;
  // Both nodes show the same words, so they take no side.
  const auto [first, second] =
      std::minmax(own, other, [](const Hello& a, const Hello& b) { return a.name < b.name; });
  const auto apart = [both = fmt::format("{} and {} are not linked", first.name, second.name)](
                         std::string_view why) { return fmt::format("{}: {}", both, why); };
  const auto differ = [](const std::string& a, const std::string& b) {
    return !a.empty() && !b.empty() && a != b;
  };
  if (other.version != own.version)
    return apart(fmt::format("they run Helix {} and {}", first.version, second.version));
  if (other.name == own.name)
    return fmt::format("{} is refused: it has the certificate of {} too", other.address, own.name);
  if (differ(own.journal, other.journal))
    return apart("they keep different journals, and replicas need the same `etcd` and `etcd_prefix`");
  if (differ(own.signer, other.signer))
    return apart("they belong to different clusters; `helix cluster detach` frees an executor's folder");
  return std::nullopt;
}

void Problems::note(const std::string& subject, const std::string& line) {
  const std::lock_guard lock(mutex_);
  Noted& noted = noted_[subject];
  noted.line = line;
  noted.at = Steady::now();
  if (noted.logged_at && noted.at - *noted.logged_at < (line == noted.logged ? kRepeatPause : kLogPause))
    return;
  noted.logged = line;
  noted.logged_at = noted.at;
  spdlog::warn("cluster: {}", line);
}

void Problems::clear(const std::string& subject) {
  const std::lock_guard lock(mutex_);
  if (const auto noted = noted_.find(subject); noted != noted_.end()) noted->second.line.clear();
}

std::string Problems::line(const std::string& subject) const {
  const std::lock_guard lock(mutex_);
  const auto noted = noted_.find(subject);
  return noted != noted_.end() ? noted->second.line : "";
}

std::vector<std::string> Problems::lines() const {
  const std::lock_guard lock(mutex_);
  std::set<std::string> lines;
  for (const auto& [subject, noted] : noted_) {
    if (!noted.line.empty() && Steady::now() - noted.at < kProblemLife) lines.insert(noted.line);
  }
  return {lines.begin(), lines.end()};
}

}  // namespace helix::actors
