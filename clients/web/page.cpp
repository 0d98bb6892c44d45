#include "clients/web/page.hpp"

#include <libxml/HTMLparser.h>
#include <libxml/uri.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <set>

#include "protocol/base/error.hpp"
#include "protocol/base/text.hpp"

namespace helix::clients {
namespace {

const xmlChar* xml_text(const char* text) { return reinterpret_cast<const xmlChar*>(text); }
std::string_view plain(const xmlChar* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

std::string take_string(xmlChar* text) {
  const std::unique_ptr<xmlChar, xmlFreeFunc> owned(text, xmlFree);
  return std::string(plain(text));
}

class PageWriter {
 public:
  explicit PageWriter(std::string url) : url_(std::move(url)) {}

  /// The parser bounds the tree's depth.
  void write_all(const xmlNode* first, bool verbatim) {
    for (const xmlNode* node = first; node != nullptr; node = node->next) {
      if (node->type == XML_ELEMENT_NODE) write_element(*node, verbatim);
      if (node->type == XML_TEXT_NODE)
        verbatim ? void(text_ += plain(node->content)) : write_words(plain(node->content));
    }
  }

  std::string text() const { return std::string(trim(text_)); }

 private:
  void write_element(const xmlNode& element, bool verbatim) {
    static const std::set<std::string_view> kUnread{"script",   "style", "svg",   "template",
                                                    "noscript", "nav",   "select"};
    static const std::set<std::string_view> kBlocks{"title",      "p",       "div",     "br",     "li",
                                                    "tr",         "pre",     "dt",      "dd",     "table",
                                                    "blockquote", "section", "article", "header", "footer"};
    const std::string_view name = plain(element.name);
    if (kUnread.contains(name) || xmlHasProp(&element, xml_text("hidden")) != nullptr) return;
    const bool is_heading = name.size() == 2 && name[0] == 'h' && name[1] >= '1' && name[1] <= '6';
    const bool is_block = is_heading || kBlocks.contains(name);
    const std::string link = name == "a" ? link_of(element) : "";
    if (is_block) end_line();
    if (is_heading) text_ += '\n' + std::string(name[1] - '0', '#') + ' ';
    if (name == "li") text_ += "- ";
    if (name == "td" || name == "th") write_words(" | ");
    if (!link.empty()) text_ += '[';
    write_all(element.children, verbatim || name == "pre");
    if (!link.empty()) text_ += "](" + link + ")";
    if (is_block) end_line();
  }

  /// Empty unless it leads to another web page.
  std::string link_of(const xmlNode& anchor) const {
    const std::string target = take_string(xmlGetProp(&anchor, xml_text("href")));
    if (target.empty() || target.starts_with('#')) return "";
    const std::string whole = take_string(xmlBuildURI(xml_text(target.c_str()), xml_text(url_.c_str())));
    return whole.starts_with("http") ? whole : "";
  }

  void write_words(std::string_view words) {
    for (const char c : words) {
      if (std::isspace(static_cast<unsigned char>(c)) == 0) {
        text_ += c;
      } else if (!text_.ends_with(' ') && !text_.ends_with('\n')) {
        text_ += ' ';
      }
    }
  }

  void end_line() {
    if (text_.ends_with("\n- ")) return;
    if (text_.ends_with(' ')) text_.pop_back();
    if (!text_.ends_with('\n')) text_ += '\n';
  }

  std::string url_;
  std::string text_;
};

/// Empty to go by the page's own declaration.
std::string charset_of(std::string_view content_type, std::string_view body) {
  constexpr std::string_view kKey = "charset=";
  if (const auto at = content_type.find(kKey); at != std::string_view::npos) {
    std::string name(split(content_type.substr(at + kKey.size()), ';').front());
    std::erase(name, '"');
    return name;
  }
  return valid_utf8(body) == body ? "utf-8" : "";
}

}  // namespace

std::string page_text(const HttpResponse& response) {
  const std::string type = to_lower(response.header("content-type"));
  if (type.starts_with("application/pdf") || response.body.find('\0') != std::string::npos) {
    fail(ErrorKind::invalid_params, "it is not text, but {}",
         type.empty() ? "binary data" : one_line(type, 60));
  }
  if (type.find("html") == std::string::npos) return valid_utf8(without_bom(response.body));

  static std::once_flag initialised;
  std::call_once(initialised, xmlInitParser);
  const std::string charset = charset_of(type, response.body);
  const std::unique_ptr<xmlDoc, void (*)(xmlDoc*)> document(
      htmlReadMemory(response.body.data(), static_cast<int>(response.body.size()), nullptr,
                     charset.empty() ? nullptr : charset.c_str(),
                     HTML_PARSE_NONET | HTML_PARSE_NOERROR | HTML_PARSE_NOWARNING),
      xmlFreeDoc);
  PageWriter writer(response.url);
  if (document) writer.write_all(document->children, false);
  return valid_utf8(writer.text());
}

}  // namespace helix::clients
