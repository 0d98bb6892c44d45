#include "storage/search/bm25.hpp"

#include <libstemmer.h>
#include <utf8cpp/utf8.h>

#include <algorithm>
#include <clocale>
#include <cmath>
#include <cwctype>
#include <memory>
#include <set>
#include <utility>

#include "protocol/base/text.hpp"

namespace helix::storage {
namespace {

constexpr double kSaturation = 1.2;
constexpr double kLengthWeight = 0.75;

std::string stem(std::string_view word) {
  thread_local const std::unique_ptr<sb_stemmer, void (*)(sb_stemmer*)> stemmer(
      sb_stemmer_new("english", "UTF_8"), sb_stemmer_delete);
  const auto* stemmed = sb_stemmer_stem(stemmer.get(), reinterpret_cast<const sb_symbol*>(word.data()),
                                        static_cast<int>(word.size()));
  return {reinterpret_cast<const char*>(stemmed), static_cast<std::size_t>(sb_stemmer_length(stemmer.get()))};
}

/// Kana and Han characters.
bool stands_alone(char32_t c) { return c >= 0x3040 && c <= 0x9FFF; }

/// Shows the words of a text, in lower case.
void for_each_word(std::string_view text, const auto& visit) {
  static auto* const unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  std::string word;
  const auto end_word = [&] {
    if (!word.empty()) visit(word);
    word.clear();
  };
  const std::string valid = valid_utf8(text);
  for (auto at = valid.begin(); at != valid.end();) {
    const char32_t c = utf8::unchecked::next(at);
    if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9')) {
      word += static_cast<char>(c);
      continue;
    }
    const bool in_word = iswalnum_l(c, unicode) != 0;
    if (!in_word || stands_alone(c)) end_word();
    if (in_word) utf8::append(static_cast<char32_t>(towlower_l(c, unicode)), word);
    if (stands_alone(c)) end_word();
  }
  end_word();
}

}  // namespace

std::vector<std::string> terms_of(std::string_view text) {
  std::vector<std::string> terms;
  for_each_word(text, [&terms](const std::string& word) { terms.push_back(stem(word)); });
  return terms;
}

void Bm25Index::put(const std::string& id, std::string_view text) {
  remove(id);
  const auto number = static_cast<std::uint32_t>(documents_.size());
  std::uint32_t length = 0;
  for_each_word(text, [&](const std::string& word) {
    ++length;
    auto*& known = words_[word];
    if (known == nullptr) known = &terms_[stem(word)];
    auto& postings = *known;
    if (postings.empty() || postings.back().document != number) {
      postings.push_back({number, 0});
      ++postings_;
    }
    ++postings.back().count;
  });
  documents_.push_back({id, length});
  numbers_[id] = number;
  total_length_ += length;
}

void Bm25Index::remove(const std::string& id) {
  const auto entry = numbers_.extract(id);
  if (entry.empty()) return;
  total_length_ -= std::exchange(documents_[entry.mapped()], {}).length;
}

void Bm25Index::search(std::string_view query,
                       const std::function<bool(const std::string&, double)>& visit) const {
  const auto count = static_cast<double>(numbers_.size());
  const double mean_length = static_cast<double>(total_length_) / count;
  const auto is_fresh = [this](const Posting& posting) { return !documents_[posting.document].id.empty(); };
  const auto terms = terms_of(query);
  std::vector<double> scores(documents_.size());
  std::vector<std::uint32_t> matches;
  for (const std::string& term : std::set(terms.begin(), terms.end())) {
    const auto postings = terms_.find(term);
    if (postings == terms_.end()) continue;
    const auto having = static_cast<double>(std::ranges::count_if(postings->second, is_fresh));
    const double rarity = std::log(1 + (count - having + 0.5) / (having + 0.5));
    for (const Posting& posting : postings->second) {
      if (!is_fresh(posting)) continue;
      const double length =
          1 - kLengthWeight + kLengthWeight * documents_[posting.document].length / mean_length;
      if (scores[posting.document] == 0) matches.push_back(posting.document);
      scores[posting.document] +=
          rarity * posting.count * (kSaturation + 1) / (posting.count + kSaturation * length);
    }
  }
  // Callers want the best few, so a heap saves sorting them all. Ties go to the newer record.
  const auto worse = [&](std::uint32_t a, std::uint32_t b) {
    return std::tie(scores[a], documents_[a].id) < std::tie(scores[b], documents_[b].id);
  };
  std::ranges::make_heap(matches, worse);
  while (!matches.empty() && visit(documents_[matches.front()].id, scores[matches.front()])) {
    std::ranges::pop_heap(matches, worse);
    matches.pop_back();
  }
}

}  // namespace helix::storage
