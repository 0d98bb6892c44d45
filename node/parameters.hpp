#pragma once

/// A caller must not believe that Helix acted on what it dropped. Each function throws `invalid_params`.

#include "protocol/base/fields.hpp"

namespace helix::node {

/// Names the nearest of `known`, if one is near.
[[noreturn]] void refuse_unknown(std::string_view where, std::string_view name,
                                 const std::vector<std::string_view>& known);

/// Refuses a member, at any depth, that is not null and that the record `T` has no field for.
template <class T>
void refuse_unknown_members(JsonView given, const FieldPath& path) {
  if constexpr (Optional<T>) {
    refuse_unknown_members<typename T::value_type>(given, path);
  } else if constexpr (List<T>) {
    for (const JsonView item : given.items())
      refuse_unknown_members<typename T::value_type>(item, {&path, "[]"});
  } else if constexpr (Record<T>) {
    std::vector<std::string_view> known;
    for_each_field(T{}, [&]<class F>(std::string_view name, const F& /*field*/, FieldFlags = 0) {
      known.push_back(name);
      refuse_unknown_members<F>(given[name], {&path, name});
    });
    for (const auto& [name, value] : given.members()) {
      if (!value.is_null() && std::ranges::count(known, name) == 0) refuse_unknown(path.text(), name, known);
    }
  }
}

/// An update may repeat the `fixed` fields of the record that it changes, as when all of it is sent back.
void refuse_changes(JsonView params, const Json& record, std::span<const std::string_view> fixed);

/// For text that is of no use once a credential has been taken out of it.
void refuse_masked(std::string_view what, std::string_view text);

}  // namespace helix::node
