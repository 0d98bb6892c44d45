#pragma once

#include "actors/services.hpp"
#include "actors/tree/ledger.hpp"
#include "protocol/messages/backend.hpp"

namespace helix::actors {

/// One call of a method whose caller has passed the checks of its table row. It is handled on a reader
/// thread, unless it only forwards; a handler that throws has answered with that error.
struct Call : Request {
  Services& services;
  const storage::Reader& rows;  ///< a snapshot of what is durable; not to be kept past the handler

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
  std::string text(std::string_view name) const { return param<std::string>(name); }
  std::optional<std::string> optional_text(std::string_view name) const {
    return param<std::optional<std::string>>(name);
  }

  /// The record that a parameter names; throws `not_found`.
  template <class T>
  T named(std::string_view name) const {
    return storage::require<T>(rows, text(name));
  }

  /// Answers with what `work` returns, once what it wrote to `stream` is on disk.
  void transact(const std::string& stream, std::function<Json(Ledger&)> work) const {
    actors::transact(services, stream, std::move(work), reply);
  }

  /// Throws if the caller has a session, and did not ask for this capability in it.
  void require_if_negotiating(std::string_view capability) const;
  void require_owner() const;
};

using Handler = void (*)(const Call&);

}  // namespace helix::actors
