#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace helix {

/// How deep arrays and objects from outside may nest.
inline constexpr unsigned kMaxJsonDepth = 128;

/// One JSON value as valid, compact, single-line text. Free-form JSON is stored and passed in this form.
class Json {
 public:
  Json() = default;
  /// Checks and compacts text from outside, as `JsonDoc::parse` does.
  static Json parse(std::string_view text);
  /// Adopts text that a `JsonWriter` made.
  static Json trusted(std::string text) { return Json(std::move(text)); }
  static Json empty_object() { return trusted("{}"); }

  const std::string& text() const { return text_; }
  std::string take_text() && { return std::move(text_); }
  bool is_null() const { return text_ == "null"; }
  bool is_object() const { return text_.front() == '{'; }
  bool operator==(const Json&) const = default;

 private:
  explicit Json(std::string text) : text_(std::move(text)) {}

  std::string text_ = "null";
};

/// The members of two objects that share no name, as one object.
Json merged(Json first, const Json& second);

/// A place in a `JsonDoc`, which must outlive it. Looking up what is not there gives an absent view, and
/// reading the wrong type gives the fallback, so `doc["a"][0]["b"].string()` is always safe.
class JsonView {
 public:
  JsonView() = default;

  bool exists() const { return value_ != nullptr; }
  /// True for null and for an absent value.
  bool is_null() const;
  bool is_bool() const;
  bool is_number() const;
  /// True for a whole number that fits 64 bits, `3.0` included.
  bool is_integer() const;
  bool is_string() const;
  bool is_array() const;
  bool is_object() const;

  JsonView operator[](std::string_view name) const;
  JsonView operator[](std::size_t index) const;
  std::vector<JsonView> items() const;
  std::vector<std::pair<std::string_view, JsonView>> members() const;

  bool boolean(bool fallback = false) const;
  std::int64_t integer(std::int64_t fallback = 0) const;
  double number(double fallback = 0) const;
  std::string_view view(std::string_view fallback = {}) const;
  std::string string(std::string_view fallback = {}) const { return std::string(view(fallback)); }
  /// This value as text; null when absent.
  Json json() const;

 protected:
  explicit JsonView(const void* value) : value_(value) {}

 private:
  const void* value_ = nullptr;
};

/// A parsed document, and the view of its root. Copies share the document.
class JsonDoc : public JsonView {
 public:
  JsonDoc() = default;
  explicit JsonDoc(const Json& json) : JsonDoc(trusted(json.text())) {}
  /// Parses text from outside. Throws `parse_error` for bad syntax, bad UTF-8, a repeated member name
  /// (two readers could disagree on its value) or nesting beyond `kMaxJsonDepth`.
  static JsonDoc parse(std::string_view text);
  /// Parses text that a `JsonWriter` made.
  static JsonDoc trusted(std::string_view text);

 private:
  JsonDoc(std::shared_ptr<const void> storage, const void* root)
      : JsonView(root), storage_(std::move(storage)) {}

  std::shared_ptr<const void> storage_;
};

/// Builds JSON text. Its output is always valid: bytes that are not UTF-8 become U+FFFD, and numbers
/// that are not finite become null.
class JsonWriter {
 public:
  void begin_object() { open('{'); }
  void end_object() { close('}'); }
  void begin_array() { open('['); }
  void end_array() { close(']'); }
  void key(std::string_view name);
  void string(std::string_view text);
  void integer(std::int64_t value);
  void number(double value);
  void boolean(bool value) { raw(value ? "true" : "false"); }
  void null() { raw("null"); }
  /// Adds a value that is already JSON.
  void raw(std::string_view json);

  /// Whether a string or a number had to be replaced, and so would not be read back as it was given.
  bool has_replaced() const { return replaced_; }
  Json take();

 private:
  void open(char bracket);
  void close(char bracket);
  /// Where the next `bytes` go.
  char* extend(std::size_t bytes);
  void put(std::string_view bytes);
  void put_wide(std::string_view characters);

  std::string text_;  ///< longer than `size_`, as an append costs several times what a copy does
  std::size_t size_ = 0;
  bool replaced_ = false;
  bool after_value_ = false;
};

}  // namespace helix
