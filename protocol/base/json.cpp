#include "protocol/base/json.hpp"

#include <fmt/format.h>
#include <rapidjson/document.h>
#include <rapidjson/error/en.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <array>
#include <cmath>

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
  std::string text;  ///< holds the strings of a document parsed in place

  Parsed() {}  // NOLINT(modernize-use-equals-default): `= default` would zero the buffer
};

void check_shape(const rapidjson::Value& value, unsigned depth) {
  if (!value.IsArray() && !value.IsObject()) return;
  if (depth > kMaxJsonDepth) fail(Code::parse_error, "JSON nests deeper than {} levels", kMaxJsonDepth);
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
    fail(Code::parse_error, "a JSON object names \"{}\" twice", clip(*twice, 80));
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

/// The text that RapidJSON writes for one scalar.
template <class Write>
void write_scalar(JsonWriter& out, Write write) {
  rapidjson::StringBuffer buffer;
  rapidjson::Writer writer(buffer);
  write(writer);
  out.raw({buffer.GetString(), buffer.GetSize()});
}

/// True if the text stands for itself between quotes. Branch-free, so that it vectorises.
bool is_plain_ascii(std::string_view text) {
  unsigned char special = 0;
  for (const char c : text) {
    special |= static_cast<unsigned char>((static_cast<signed char>(c) < ' ') | (c == '"') | (c == '\\'));
  }
  return special == 0;
}

}  // namespace

Json Json::parse(std::string_view text) { return JsonDoc::parse(text).json(); }

Json Json::trusted(std::string text) {
  Json json;
  json.text_ = std::move(text);
  return json;
}

Json merged(const Json& first, const Json& second) {
  invariant(first.is_object() && second.is_object(), "only objects merge");
  if (first.text() == "{}") return second;
  if (second.text() == "{}") return first;
  std::string text = first.text();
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
  // RapidJSON takes a NUL for the end of its input, and would accept anything after one.
  if (const auto nul = text.find('\0'); nul != std::string_view::npos) {
    fail(Code::parse_error, "invalid JSON at byte {}: a NUL byte", nul);
  }
  constexpr unsigned kFlags = rapidjson::kParseIterativeFlag | rapidjson::kParseValidateEncodingFlag |
                              rapidjson::kParseFullPrecisionFlag;
  auto parsed = std::make_shared<Parsed>();
  auto& document = parsed->document;
  document.Parse<kFlags>(text.data(), text.size());
  if (document.HasParseError()) {
    fail(Code::parse_error, "invalid JSON at byte {}: {}", document.GetErrorOffset(),
         rapidjson::GetParseError_En(document.GetParseError()));
  }
  check_shape(document, 1);
  return {std::move(parsed), static_cast<const rapidjson::Value*>(&document)};
}

JsonDoc JsonDoc::trusted(std::string_view text) {
  auto parsed = std::make_shared<Parsed>();
  auto& document = parsed->document;
  parsed->text = text;
  document.ParseInsitu<rapidjson::kParseFullPrecisionFlag>(parsed->text.data());
  if (document.HasParseError())
    fail(Code::internal, "stored JSON is damaged at byte {}", document.GetErrorOffset());
  return {std::move(parsed), static_cast<const rapidjson::Value*>(&document)};
}

void JsonWriter::key(std::string_view name) {
  string(name);
  text_ += ':';
  after_value_ = false;
}

void JsonWriter::string(std::string_view text) {
  if (is_plain_ascii(text)) {
    raw("\"");
    text_.append(text) += '"';
    return;
  }
  const std::string valid = valid_utf8(text);
  write_scalar(*this,
               [&](auto& to) { to.String(valid.data(), static_cast<rapidjson::SizeType>(valid.size())); });
}

void JsonWriter::integer(std::int64_t value) {
  const fmt::format_int digits(value);
  raw({digits.data(), digits.size()});
}

void JsonWriter::number(double value) {
  if (!std::isfinite(value)) return null();
  write_scalar(*this, [&](auto& to) { to.Double(value); });
}

void JsonWriter::raw(std::string_view json) {
  if (after_value_) text_ += ',';
  text_ += json;
  after_value_ = true;
}

void JsonWriter::open(char bracket) {
  raw({&bracket, 1});
  after_value_ = false;
}

void JsonWriter::close(char bracket) {
  text_ += bracket;
  after_value_ = true;
}

}  // namespace helix
