#include "actors/executor/executor.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "protocol/base/text.hpp"

namespace helix::actors {
namespace {

constexpr std::size_t kMaxGuideBytes = 24'000;
constexpr std::size_t kMaxListingBytes = 3'000;
constexpr std::size_t kMaxFilesRead = 1'500;
constexpr std::size_t kMaxSourceFileBytes = 300'000;
constexpr std::size_t kMaxPassages = 4;
constexpr std::size_t kPassageLines = 80;
constexpr std::size_t kMaxPassageBytes = 4'000;
constexpr std::size_t kMinWordBytes = 4;
/// How many times more a word counts in a file's path than in its text.
constexpr double kPathWeight = 3;

using WordSet = std::set<std::string, std::less<>>;

WordSet words_of(std::string_view text, const WordSet* among = nullptr) {
  WordSet words;
  std::string word;
  for (std::size_t at = 0; at <= text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(at < text.size() ? text[at] : ' ');
    if (std::isalnum(byte) != 0 || byte == '_') {
      word += static_cast<char>(std::tolower(byte));
      continue;
    }
    if (word.size() >= kMinWordBytes && (among == nullptr || among->contains(word))) words.insert(word);
    word.clear();
  }
  return words;
}

/// Weighs the words of the hints by how few files have them.
struct Rarity {
  std::map<std::string, double> files_with;
  double files = 0;

  double of(const WordSet& words) const {
    double sum = 0;
    for (const std::string& word : words) {
      const auto found = files_with.find(word);
      sum += std::log((files + 1) / (found == files_with.end() ? 1 : found->second));
    }
    return sum;
  }
};

/// The lines around the one that has most to do with the hints.
std::string passage_of(const std::string& path, std::string_view text, const WordSet& hints,
                       const Rarity& rarity) {
  const auto lines = split(text, '\n');
  std::vector<double> scores(lines.size());
  std::ranges::transform(lines, scores.begin(), [&](auto line) { return rarity.of(words_of(line, &hints)); });
  const auto best = static_cast<std::size_t>(std::ranges::max_element(scores) - scores.begin());
  const std::size_t end = std::min(lines.size(), best - std::min(best, kPassageLines / 4) + kPassageLines);
  const std::size_t first = end - std::min(end, kPassageLines);
  std::string passage = fmt::format("\n--- {}, from line {}\n", path, first + 1);
  for (std::size_t at = first; at < end; ++at) passage.append(lines[at]).push_back('\n');
  return clip(passage, kMaxPassageBytes);
}

std::string guide_of(const workspace::Mirror& mirror, const std::string& commit, const std::string& project) {
  std::string guide;
  for (const std::string& folder : std::set<std::string>{"", project}) {
    std::string longest;  // one of the two is often only a link to the other
    for (const char* name : {"AGENTS.md", "CLAUDE.md"}) {
      std::string text = mirror.read(commit, fs::path(folder) / name).value_or("");
      if (text.size() > longest.size()) longest = std::move(text);
    }
    if (!longest.empty()) guide += longest + '\n';
  }
  return clip(valid_utf8(guide), kMaxGuideBytes);
}

template <class Score>
void keep_best(std::vector<std::string>& paths, std::size_t count, const Score& score) {
  std::map<std::string, double> scores;
  for (const std::string& path : paths) scores[path] = score(path);
  std::ranges::stable_sort(paths, std::greater(), [&](const std::string& path) { return scores.at(path); });
  paths.resize(std::min(paths.size(), count));
}

}  // namespace

Excerpts excerpts_of(const workspace::Mirror& mirror, const std::string& commit, const std::string& project,
                     std::string_view hints) {
  const WordSet words = words_of(hints);
  std::vector<std::string> paths;
  for (const workspace::TreeFile& file : mirror.files(commit)) {
    if (project.empty() || file.path.starts_with(project + '/')) paths.push_back(file.path);
  }
  const std::size_t file_count = paths.size();
  keep_best(paths, kMaxFilesRead,
            [&](const std::string& path) { return static_cast<double>(words_of(path, &words).size()); });

  const std::set<std::string> wanted(paths.begin(), paths.end());
  auto texts = mirror.read_all(
      commit, [&](const std::string& path) { return wanted.contains(path); }, kMaxSourceFileBytes);
  std::erase_if(texts, [](const auto& file) {
    return file.second.empty() || file.second.find('\0') != std::string::npos;
  });
  Rarity rarity{.files = static_cast<double>(texts.size())};
  std::map<std::string, WordSet> shared;
  for (const auto& [path, text] : texts) {
    for (const std::string& word : shared[path] = words_of(text, &words)) ++rarity.files_with[word];
  }
  keep_best(paths, kMaxFilesRead, [&](const std::string& path) {
    return texts.contains(path) ? rarity.of(shared[path]) + kPathWeight * rarity.of(words_of(path, &words))
                                : -1;
  });

  std::string source = fmt::format("{} files, the likeliest to matter first:\n", file_count);
  for (const std::string& path : paths) {
    if (source.size() < kMaxListingBytes) source += path + '\n';
  }
  for (const std::string& path : paths | std::views::take(std::min(kMaxPassages, texts.size()))) {
    source += passage_of(path, texts.at(path), words, rarity);
  }
  return {guide_of(mirror, commit, project), valid_utf8(source)};
}

}  // namespace helix::actors
