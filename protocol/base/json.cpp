#include "protocol/base/json.hpp"

#ifdef __SSE2__
#define RAPIDJSON_SSE2
#endif

#include <fmt/format.h>
#include <rapidjson/document.h>
#include <rapidjson/error/en.h>
#include <rapidjson/internal/dtoa.h>
#include <utf8cpp/utf8.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <charconv>
#include <cmath>
#include <cstring>

#include "protocol/base/error.hpp"
#include "protocol/base/text.hpp"

namespace helix {
namespace {

const rapidjson::Value& node(const void* value) { return *static_cast<const rapidjson::Value*>(value); }

std::string_view text_of(const rapidjson::Value& value) {
  return {value.GetString(), value.GetStringLength()};
}

/// A document whose small values need no allocation of their own.
struct Parsed {
  alignas(std::max_align_t) std::array<char, 768> first_values;
  rapidjson::MemoryPoolAllocator<> pool{first_values.data(), first_values.size(), 4096};
  rapidjson::Document document{&pool, 512};
  std::string text;  ///< holds the document's strings

  Parsed() {}  // NOLINT(modernize-use-equals-default): `= default` would zero the buffer
};

/// Builds a document, reading numbers with the C++ library. RapidJSON's quick reader changes the last digits,
/// and its exact one misbehaves on extreme exponents.
struct Builder : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Builder> {
  using Size = rapidjson::SizeType;
  rapidjson::Document& to;

  explicit Builder(rapidjson::Document& document) : to(document) {}

  bool Null() { return to.Null(); }
  bool Bool(bool value) { return to.Bool(value); }
  bool String(const char* text, Size size, bool copy) { return to.String(text, size, copy); }
  bool StartObject() { return to.StartObject(); }
  bool EndObject(Size members) { return to.EndObject(members); }
  bool StartArray() { return to.StartArray(); }
  bool EndArray(Size items) { return to.EndArray(items); }

  bool RawNumber(const char* text, Size size, bool /*copy*/) {
    const auto reads_as = [text, end = text + size](auto& value) {
      const auto read = std::from_chars(text, end, value);
      return read.ec == std::errc{} && read.ptr == end;
    };
    if (std::int64_t whole = 0; reads_as(whole)) return to.Int64(whole);
    if (std::uint64_t large = 0; reads_as(large)) return to.Uint64(large);
    const double real = std::strtod(std::string(text, size).c_str(), nullptr);
    return std::isfinite(real) && to.Double(real);
  }
};

/// Parses a copy of the text in place.
template <unsigned Flags>
rapidjson::ParseResult build(Parsed& parsed, std::string_view text) {
  // RapidJSON reads strings sixteen bytes at a time.
  constexpr std::size_t kPadding = 16;
  parsed.text.reserve(text.size() + kPadding);
  parsed.text.append(text).append(kPadding, '\0');
  rapidjson::ParseResult result;
  auto read = [&](rapidjson::Document& to) {
    constexpr unsigned kFlags = Flags | rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag;
    Builder builder(to);
    rapidjson::InsituStringStream stream(parsed.text.data());
    result = rapidjson::Reader().Parse<kFlags>(stream, builder);
    return !result.IsError();
  };
  parsed.document.Populate(read);
  return result;
}

void check_shape(const rapidjson::Value& value, unsigned depth) {
  if (!value.IsArray() && !value.IsObject()) return;
  if (depth > kMaxJsonDepth) fail(ErrorKind::parse_error, "JSON nests deeper than {} levels", kMaxJsonDepth);
  if (value.IsArray()) {
    for (const auto& item : value.GetArray()) check_shape(item, depth + 1);
    return;
  }
  std::vector<std::string_view> names;
  names.reserve(value.MemberCount());
  for (const auto& member : value.GetObject()) {
    names.push_back(text_of(member.name));
    check_shape(member.value, depth + 1);
  }
  std::ranges::sort(names);
  if (const auto twice = std::ranges::adjacent_find(names); twice != names.end()) {
    fail(ErrorKind::parse_error, "a JSON object names \"{}\" twice", clip(*twice, 80));
  }
}

void copy_value(const rapidjson::Value& value, JsonWriter& out) {
  if (value.IsObject()) {
    out.begin_object();
    for (const auto& member : value.GetObject()) {
      out.key(text_of(member.name));
      copy_value(member.value, out);
    }
    out.end_object();
  } else if (value.IsArray()) {
    out.begin_array();
    for (const auto& item : value.GetArray()) copy_value(item, out);
    out.end_array();
  } else if (value.IsString()) {
    out.string(text_of(value));
  } else if (value.IsInt64()) {
    out.integer(value.GetInt64());
  } else if (value.IsUint64()) {
    out.raw(std::to_string(value.GetUint64()));
  } else if (value.IsNumber()) {
    out.number(value.GetDouble());
  } else if (value.IsBool()) {
    out.boolean(value.GetBool());
  } else {
    out.null();
  }
}

/// How many bytes at the start of the text stand for themselves between quotes, and are ASCII.
std::size_t plain_bytes(std::string_view text) {
  constexpr std::uint64_t kEach = 0x0101010101010101;
  constexpr std::size_t kWord = sizeof kEach;
  const auto is_plain_word = [text](std::size_t at) {
    std::uint64_t word = 0;
    std::memcpy(&word, &text[at], kWord);
    // A top bit is set where a byte is beyond ASCII, or a subtraction borrows.
    const auto special =
        word | (word - kEach * ' ') | ((word ^ kEach * '"') - kEach) | ((word ^ kEach * '\\') - kEach);
    return (special & kEach * 0x80) == 0;
  };
  std::size_t count = 0;
  while (count + kWord <= text.size() && is_plain_word(count)) count += kWord;
  if (count > 0 && count + kWord > text.size() && is_plain_word(text.size() - kWord)) return text.size();
  const auto is_plain = [](signed char c) { return c >= ' ' && c != '"' && c != '\\'; };
  while (count < text.size() && is_plain(static_cast<signed char>(text[count]))) ++count;
  return count;
}

std::string escaped(char c) {
  constexpr std::string_view kNamed = "\"\\\b\f\n\r\t";
  constexpr std::string_view kNames = "\"\\bfnrt";
  const auto at = static_cast<std::size_t>(std::ranges::find(kNamed, c) - kNamed.begin());
  return at < kNamed.size() ? std::string{'\\', kNames[at]} : fmt::format("\\u{:04X}", int{c});
}

/// RapidJSON would take a NUL for the end of its input. Its quick reader of strings lets some other control
/// characters pass, and does not check the encoding.
void check_characters(std::string_view text) {
  const auto is_control = [](unsigned char c) { return c < ' ' && c != '\t' && c != '\n' && c != '\r'; };
  for (std::size_t at = 0; (at += plain_bytes(text.substr(at))) < text.size();) {
    // A character that a step cuts in two begins the next step.
    constexpr std::size_t kStepBytes = 16;
    const std::string_view step = text.substr(at, kStepBytes);
    const auto* end = utf8::find_invalid(step.begin(), std::ranges::find_if(step, is_control));
    if (end == step.begin()) {
      const char* fault = step[0] == '\0'       ? "a NUL byte"
                          : is_control(step[0]) ? "a control character"
                                                : "not UTF-8";
      fail(ErrorKind::parse_error, "invalid JSON at byte {}: {}", at, fault);
    }
    at += static_cast<std::size_t>(end - step.begin());
  }
}

}  // namespace

Json Json::parse(std::string_view text) { return JsonDoc::parse(text).json(); }

Json merged(Json first, const Json& second) {
  invariant(first.is_object() && second.is_object(), "only objects merge");
  if (first.text() == "{}") return second;
  if (second.text() == "{}") return first;
  std::string text = std::move(first).take_text();
  text.back() = ',';
  return Json::trusted(std::move(text.append(second.text(), 1)));
}

bool JsonView::is_null() const { return !exists() || node(value_).IsNull(); }
bool JsonView::is_bool() const { return exists() && node(value_).IsBool(); }
bool JsonView::is_number() const { return exists() && node(value_).IsNumber(); }
bool JsonView::is_string() const { return exists() && node(value_).IsString(); }
bool JsonView::is_array() const { return exists() && node(value_).IsArray(); }
bool JsonView::is_object() const { return exists() && node(value_).IsObject(); }

bool JsonView::is_integer() const {
  if (!is_number()) return false;
  return node(value_).IsInt64() || (std::trunc(number()) == number() && std::abs(number()) < 0x1p63);
}

JsonView JsonView::operator[](std::string_view name) const {
  if (!is_object()) return {};
  for (const auto& member : node(value_).GetObject()) {
    if (text_of(member.name) == name) return JsonView(&member.value);
  }
  return {};
}

JsonView JsonView::operator[](std::size_t index) const {
  if (!is_array() || index >= node(value_).Size()) return {};
  return JsonView(&node(value_)[static_cast<rapidjson::SizeType>(index)]);
}

std::vector<JsonView> JsonView::items() const {
  std::vector<JsonView> items;
  if (!is_array()) return items;
  items.reserve(node(value_).Size());
  for (const auto& item : node(value_).GetArray()) items.push_back(JsonView(&item));
  return items;
}

std::vector<std::pair<std::string_view, JsonView>> JsonView::members() const {
  std::vector<std::pair<std::string_view, JsonView>> members;
  if (!is_object()) return members;
  members.reserve(node(value_).MemberCount());
  for (const auto& member : node(value_).GetObject()) {
    members.emplace_back(text_of(member.name), JsonView(&member.value));
  }
  return members;
}

bool JsonView::boolean(bool fallback) const { return is_bool() ? node(value_).GetBool() : fallback; }

std::int64_t JsonView::integer(std::int64_t fallback) const {
  if (!is_integer()) return fallback;
  return node(value_).IsInt64() ? node(value_).GetInt64() : static_cast<std::int64_t>(number());
}

double JsonView::number(double fallback) const { return is_number() ? node(value_).GetDouble() : fallback; }

std::string_view JsonView::view(std::string_view fallback) const {
  return is_string() ? text_of(node(value_)) : fallback;
}

Json JsonView::json() const {
  if (!exists()) return {};
  JsonWriter out;
  copy_value(node(value_), out);
  return out.take();
}

JsonDoc JsonDoc::parse(std::string_view text) {
  check_characters(text);
  auto parsed = std::make_shared<Parsed>();
  const auto& document = parsed->document;
  if (const auto result = build<rapidjson::kParseIterativeFlag>(*parsed, without_bom(text));
      result.IsError()) {
    fail(ErrorKind::parse_error, "invalid JSON at byte {}: {}", result.Offset(),
         rapidjson::GetParseError_En(result.Code()));
  }
  check_shape(document, 1);
  return {std::move(parsed), static_cast<const rapidjson::Value*>(&document)};
}

JsonDoc JsonDoc::trusted(std::string_view text) {
  auto parsed = std::make_shared<Parsed>();
  const auto& document = parsed->document;
  const auto result = build<rapidjson::kParseNoFlags>(*parsed, text);
  if (result.IsError()) fail(ErrorKind::internal, "stored JSON is damaged at byte {}", result.Offset());
  return {std::move(parsed), static_cast<const rapidjson::Value*>(&document)};
}

inline char* JsonWriter::extend(std::size_t bytes) {
  // Room to spare, so that most objects are allocated once, and a large value is not moved for its ending.
  constexpr std::size_t kSpareBytes = 240;
  size_ += bytes;
  if (size_ > text_.size()) [[unlikely]]
    text_.resize(size_ + kSpareBytes);
  return &text_[size_ - bytes];
}

inline void JsonWriter::put(std::string_view bytes) { std::ranges::copy(bytes, extend(bytes.size())); }

void JsonWriter::put_wide(std::string_view characters) {
  std::string text = valid_utf8(characters);
  replaced_ = replaced_ || text != characters;
  // Some readers, such as Python's `splitlines`, end a line at these characters, and an event is one line.
  if (text.find_first_of("\x85\xA8\xA9") != std::string::npos) {
    text = boost::replace_all_copy(text, "\u0085", "\\u0085");
    text = boost::replace_all_copy(text, "\u2028", "\\u2028");
    text = boost::replace_all_copy(text, "\u2029", "\\u2029");
  }
  put(text);
}

void JsonWriter::string(std::string_view text) {
  const auto is_ascii = [](unsigned char c) { return c < 0x80; };
  open('"');
  for (;;) {
    const std::size_t plain = plain_bytes(text);
    put(text.substr(0, plain));
    text.remove_prefix(plain);
    if (text.empty()) return close('"');
    const auto wide = static_cast<std::size_t>(std::ranges::find_if(text, is_ascii) - text.begin());
    wide == 0 ? put(escaped(text.front())) : put_wide(text.substr(0, wide));
    text.remove_prefix(std::max<std::size_t>(wide, 1));
  }
}

void JsonWriter::key(std::string_view name) {
  string(name);
  *extend(1) = ':';
  after_value_ = false;
}

void JsonWriter::integer(std::int64_t value) {
  const fmt::format_int digits(value);
  raw({digits.data(), digits.size()});
}

void JsonWriter::number(double value) {
  if (!std::isfinite(value)) {
    replaced_ = true;
    return null();
  }
  std::array<char, 32> digits{};
  raw({digits.data(), rapidjson::internal::dtoa(value, digits.data())});
}

void JsonWriter::raw(std::string_view json) {
  if (std::exchange(after_value_, true)) *extend(1) = ',';
  put(json);
}

void JsonWriter::open(char bracket) {
  if (std::exchange(after_value_, false)) *extend(1) = ',';
  *extend(1) = bracket;
}

void JsonWriter::close(char bracket) {
  *extend(1) = bracket;
  after_value_ = true;
}

Json JsonWriter::take() {
  text_.resize(std::exchange(size_, 0));
  return Json::trusted(std::exchange(text_, {}));
}

}  // namespace helix
