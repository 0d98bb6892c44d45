#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

namespace helix::storage {

/// The terms of a text: its words, in lower case and reduced to their English stems. Scripts that are
/// written without spaces give a term for each character.
std::vector<std::string> terms_of(std::string_view text);

/// An inverted index ranked by BM25. A search costs only the postings of the query's terms.
class Bm25Index {
 public:
  Bm25Index() = default;
  /// A copy would point into the original.
  Bm25Index(Bm25Index&&) = default;
  Bm25Index& operator=(Bm25Index&&) = default;

  /// Adds a document, or replaces the one with this id.
  void put(const std::string& id, std::string_view text);
  void remove(const std::string& id);

  /// Shows the documents that share a term with the query, best first, until the visitor returns false.
  void search(std::string_view query,
              const std::function<bool(const std::string& id, double score)>& visit) const;

  /// Replaced and removed documents leave their postings behind; past a point, building afresh is better.
  bool is_mostly_stale() const { return documents_.size() > 2 * numbers_.size() + 1000; }
  std::size_t postings() const { return postings_; }

 private:
  struct Document {
    std::string id;  ///< empty once it is stale
    std::uint32_t length = 0;
  };
  struct Posting {
    std::uint32_t document = 0;
    std::uint32_t count = 0;
  };

  std::vector<Document> documents_;
  std::unordered_map<std::string, std::uint32_t> numbers_;
  std::unordered_map<std::string, std::vector<Posting>> terms_;
  /// Each word that has been seen, with its term's postings: stemming costs more than all the rest.
  std::unordered_map<std::string, std::vector<Posting>*> words_;
  std::size_t total_length_ = 0;
  std::size_t postings_ = 0;
};

}  // namespace helix::storage
