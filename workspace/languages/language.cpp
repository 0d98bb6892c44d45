#include "workspace/languages/language.hpp"

namespace helix::workspace {
namespace {

const Language* language_listing(std::string_view path, std::string_view Language::*list) {
  const std::size_t dot = path.rfind('.');
  if (dot == std::string_view::npos) return nullptr;
  for (const Language* language : {&python_language(), &javascript_language(), &go_language(),
                                   &rust_language(), &java_language(), &cpp_language()}) {
    if (is_among(path.substr(dot + 1), language->*list)) return language;
  }
  return nullptr;
}

}  // namespace

const Language* language_of(std::string_view path) { return language_listing(path, &Language::extensions); }

const Language* nearest_language(std::string_view path) {
  const Language* own = language_of(path);
  return own != nullptr ? own : language_listing(path, &Language::similar_extensions);
}

bool is_among(std::string_view word, std::string_view list) {
  for (auto at = list.find(word, 1); at != std::string_view::npos && !word.empty();
       at = list.find(word, at + 1)) {
    if (list[at - 1] == ' ' && list.substr(at + word.size()).starts_with(' '))
      return word.find(' ') == std::string_view::npos;
  }
  return false;
}

}  // namespace helix::workspace
