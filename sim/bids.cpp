#include "sim/bids.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

namespace helix::sim {
namespace {

constexpr double kDuplicateSimilarity = 0.8;
constexpr double kSameStrategyRepeats = 0.4;
constexpr double kSameFamilyRepeats = 0.2;
constexpr double kSameIdeaRepeats = 0.4;
/// Rivals for one task often name the same files, so the words say more.
constexpr double kWeightOfFiles = 0.3;
/// Shorter words are mostly grammar.
constexpr std::size_t kMinWordBytes = 3;

using Words = std::set<std::string>;

Words words_of(const std::string& text) {
  Words words;
  std::string word;
  for (const unsigned char c : text + ' ') {
    if (c >= 0x80 || std::isalnum(c)) {
      word += static_cast<char>(std::tolower(c));
      continue;
    }
    if (word.size() >= kMinWordBytes) words.insert(word);
    word.clear();
  }
  return words;
}

double jaccard(const Words& first, const Words& second) {
  const auto shared = std::ranges::count_if(first, [&](const auto& word) { return second.contains(word); });
  if (shared == 0) return 0;
  return static_cast<double>(shared) / static_cast<double>(first.size() + second.size() - shared);
}

bool same_family(const Candidate& first, const Candidate& second) {
  return !first.family.empty() && first.family == second.family;
}

}  // namespace

double similarity(const Bid& first, const Bid& second) {
  const double words = jaccard(words_of(first.summary), words_of(second.summary));
  if (first.files.empty() && second.files.empty()) return words;
  return std::lerp(
      words, jaccard({first.files.begin(), first.files.end()}, {second.files.begin(), second.files.end()}),
      kWeightOfFiles);
}

std::vector<Duplicate> duplicate_bids(std::span<const Candidate> candidates) {
  std::vector<const Candidate*> bidders;
  for (const Candidate& candidate : candidates) {
    if (candidate.bid) bidders.push_back(&candidate);
  }
  std::ranges::stable_sort(bidders, std::greater{}, [](const Candidate* c) { return c->bid->confidence; });

  std::vector<Duplicate> duplicates;
  std::vector<const Candidate*> kept;
  for (const Candidate* bidder : bidders) {
    const auto original = std::ranges::find_if(kept, [&](const Candidate* other) {
      return same_family(*other, *bidder) && similarity(*other->bid, *bidder->bid) >= kDuplicateSimilarity;
    });
    if (original == kept.end()) {
      kept.push_back(bidder);
    } else {
      duplicates.push_back({bidder->strategy, (*original)->strategy});
    }
  }
  return duplicates;
}

double repeat_chance(const Candidate& earlier, const Candidate& later) {
  const double by_kin = earlier.strategy == later.strategy ? kSameStrategyRepeats
                        : same_family(earlier, later)      ? kSameFamilyRepeats
                                                           : 0;
  const double alike = earlier.bid && later.bid ? similarity(*earlier.bid, *later.bid) : 0;
  // Squared, because any two bids for one task share some words.
  return 1 - (1 - by_kin) * (1 - kSameIdeaRepeats * alike * alike);
}

}  // namespace helix::sim
