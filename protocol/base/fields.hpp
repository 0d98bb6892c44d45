#pragma once

/// Records as JSON. A record is a struct with a list of fields; see field_list.hpp.
/// A record's `validate()`, if it has one, is called once it has been read.
/// An enum lists its wire names, in order, in a function `enum_names(E)` beside it.

#include <array>
#include <concepts>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/base/error.hpp"
#include "protocol/base/field_list.hpp"
#include "protocol/base/json.hpp"
#include "protocol/base/time.hpp"

namespace helix {

template <class... Names>
constexpr auto names(Names... each) {
  return std::array<std::string_view, sizeof...(Names)>{each...};
}

namespace detail {
struct AnyVisitor {
  void operator()(std::string_view name, auto& value, FieldFlags flags = 0) const;
};
template <class T, template <class...> class Template>
inline constexpr bool kIs = false;
template <template <class...> class Template, class... Args>
inline constexpr bool kIs<Template<Args...>, Template> = true;
}  // namespace detail

template <class T>
concept Record = requires(T record) { record.fields(detail::AnyVisitor{}); };
template <class T>
concept NamedEnum = requires(T value) { enum_names(value); };
template <class T>
concept Optional = detail::kIs<T, std::optional>;
template <class T>
concept List = detail::kIs<T, std::vector>;
template <class T>
concept Map = detail::kIs<T, std::map>;

template <NamedEnum E>
std::string_view name_of(E value) {
  return enum_names(value)[static_cast<std::size_t>(value)];
}

/// Visits the fields of a record that the visitor only reads.
template <Record T>
void for_each_field(const T& record, auto&& visit) {
  const_cast<T&>(record).fields(visit);
}

template <class T>
void write_json(JsonWriter& out, const T& value) {
  if constexpr (std::same_as<T, Json>) {
    out.raw(value.text());
  } else if constexpr (std::derived_from<T, JsonView>) {
    out.raw(value.json().text());
  } else if constexpr (std::same_as<T, bool>) {
    out.boolean(value);
  } else if constexpr (std::integral<T>) {
    out.integer(static_cast<std::int64_t>(value));
  } else if constexpr (std::floating_point<T>) {
    out.number(value);
  } else if constexpr (std::convertible_to<const T&, std::string_view>) {
    out.string(value);
  } else if constexpr (std::same_as<T, Time>) {
    out.string(format_time(value));
  } else if constexpr (NamedEnum<T>) {
    out.string(name_of(value));
  } else if constexpr (Optional<T>) {
    value ? write_json(out, *value) : out.null();
  } else if constexpr (Map<T>) {
    out.begin_object();
    for (const auto& [name, item] : value) {
      out.key(name);
      write_json(out, item);
    }
    out.end_object();
  } else if constexpr (Record<T>) {
    out.begin_object();
    for_each_field(value, [&out](std::string_view name, const auto& field, FieldFlags = 0) {
      out.key(name);
      write_json(out, field);
    });
    out.end_object();
  } else {
    out.begin_array();
    for (const auto& item : value) write_json(out, item);
    out.end_array();
  }
}

template <class T>
Json to_json(const T& value) {
  JsonWriter out;
  write_json(out, value);
  return out.take();
}

inline void write_members(JsonWriter& /*out*/) {}

/// Writes names and values, given in turn, into an open object.
void write_members(JsonWriter& out, std::string_view name, const auto& value, const auto&... rest) {
  out.key(name);
  write_json(out, value);
  write_members(out, rest...);
}

/// An object from names and values given in turn: `json_object("ok", true, "run", run)`.
Json json_object(const auto&... members) {
  JsonWriter out;
  out.begin_object();
  write_members(out, members...);
  out.end_object();
  return out.take();
}

/// A resource with `ok: true` added, which satisfies both SDKs.
template <class T>
Json with_ok(const T& resource) {
  return merged(to_json(resource), json_object("ok", true));
}

/// Where a value lies in its document, for error messages.
struct FieldPath {
  const FieldPath* parent = nullptr;
  std::string_view name;

  std::string text() const;
  /// Throws `invalid_params`: "<path> <complaint>".
  [[noreturn]] void refuse(std::string_view complaint) const;
  /// The position of `given` among `choices`; refuses any other text.
  std::size_t choose(std::string_view given, std::span<const std::string_view> choices) const;
};

template <class T>
void read_json(JsonView in, T& value, const FieldPath& path) {
  if constexpr (std::same_as<T, Json>) {
    value = in.json();
  } else if constexpr (std::same_as<T, bool>) {
    if (!in.is_bool()) path.refuse("must be true or false");
    value = in.boolean();
  } else if constexpr (std::integral<T>) {
    if (!in.is_integer()) path.refuse("must be a whole number");
    if (!std::in_range<T>(in.integer())) path.refuse("is out of range");
    value = static_cast<T>(in.integer());
  } else if constexpr (std::floating_point<T>) {
    if (!in.is_number()) path.refuse("must be a number");
    value = static_cast<T>(in.number());
  } else if constexpr (std::same_as<T, std::string>) {
    if (!in.is_string()) path.refuse("must be a string");
    value = in.view();
  } else if constexpr (std::same_as<T, Time>) {
    const auto time = parse_time(in.view());
    if (!time) path.refuse("must be a time such as 2026-04-24T10:00:00Z");
    value = *time;
  } else if constexpr (NamedEnum<T>) {
    value = static_cast<T>(path.choose(in.view(), enum_names(value)));
  } else if constexpr (Optional<T>) {
    value.reset();
    if (!in.is_null()) read_json(in, value.emplace(), path);
  } else if constexpr (List<T>) {
    if (!in.is_array()) path.refuse("must be an array");
    value.clear();
    for (const JsonView item : in.items()) read_json(item, value.emplace_back(), {&path, "[]"});
  } else {
    if (!in.is_object()) path.refuse("must be an object");
    if constexpr (Map<T>) {
      value.clear();
      for (const auto& [name, item] : in.members()) read_json(item, value[std::string(name)], {&path, name});
    } else {
      value.fields([&]<class F>(std::string_view name, F& field, FieldFlags flags = 0) {
        const JsonView given = in[name];
        const FieldPath inner{&path, name};
        if (!given.is_null()) return read_json(given, field, inner);
        // Null is a value of free-form JSON, and means "absent" for every other type.
        if ((flags & kRequired) && !(std::same_as<F, Json> && given.exists())) inner.refuse("is required");
      });
      if constexpr (requires { value.validate(); }) value.validate();
    }
  }
}

/// Reads a value, ignoring unknown members. Throws `invalid_params`, naming the field at fault.
template <class T>
T from_json(JsonView in, std::string_view name = {}) {
  T value{};
  read_json(in, value, {nullptr, name});
  return value;
}

template <class T>
T from_json(const Json& json, std::string_view name = {}) {
  return from_json<T>(JsonDoc(json), name);
}

}  // namespace helix
