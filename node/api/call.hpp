#pragma once

#include "node/vocabulary.hpp"
#include "protocol/messages/backend.hpp"
#include "storage/schema.hpp"

namespace helix::node {

/// One call of a method whose caller has passed the checks of its table row. It is handled on a reader
/// thread, unless it only forwards; a handler that throws has answered with that error.
struct Call : Request {
  const storage::Reader& rows;  ///< a snapshot of what is durable; not to be kept past the handler
  Time now;

  template <class T>
  T param(std::string_view name) const {
    T value{};
    if (!Optional<T> && params[name].is_null()) FieldPath{nullptr, name}.refuse("is required");
    read_json(params[name], value, {nullptr, name});
    return value;
  }
  /// Empty when absent.
  template <class T>
  std::vector<T> list(std::string_view name) const {
    return param<std::optional<std::vector<T>>>(name).value_or(std::vector<T>{});
  }
  bool flag(std::string_view name) const { return param<std::optional<bool>>(name).value_or(false); }
  std::string text(std::string_view name) const { return param<std::string>(name); }
  std::optional<std::string> optional_text(std::string_view name) const {
    return param<std::optional<std::string>>(name);
  }

  /// The record that a parameter names; throws `not_found`.
  template <class T>
  T named(std::string_view name) const {
    return storage::require<T>(rows, text(name));
  }

  /// Throws if the caller has a session, and did not ask for this capability in it.
  void require_if_negotiating(std::string_view capability) const {
    if (session) session->require(capability);
  }
  void require_owner() const {
    if (!caller.is_owner()) fail(ErrorKind::authz_denied, "only the owner's key may do this");
  }
};

}  // namespace helix::node
