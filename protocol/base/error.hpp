#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

namespace helix {

/// What went wrong, for code to tell errors apart by. JSON-RPC's own kinds and AEP's twelve have their codes
/// as values.
enum class ErrorKind : int {
  parse_error = -32700,
  invalid_request = -32600,
  method_not_found = -32601,
  invalid_params = -32602,  ///< any bad input, from a caller, a file or a model
  internal = -32603,        ///< the machine or something outside it let us down
  authn_failed = -32000,
  authz_denied = -32001,
  capability_not_supported = -32002,
  ceiling_exceeded = -32003,
  budget_exhausted = -32004,
  tree_boundary_violation = -32005,
  subject_not_found = -32006,
  constitution_policy_violation = -32007,
  not_found = -32008,  ///< AEP's `tool_not_found`, which stands for every missing object
  version_mismatch = -32009,
  session_expired = -32010,
  lifecycle_conflict = -32011,
  // AEP has no code for these. Callers get that of `internal`, and a message that begins with the kind's
  // name.
  no_quorum = -31000,         ///< nothing was done, as the cluster has no leader or no majority
  outcome_unknown = -31001,   ///< a write may or may not have taken effect
  node_unreachable = -31002,  ///< another node has died, frozen or been cut off
};

/// The code and the name under which AEP's callers get a kind, such as -32003 and `ceiling_exceeded`.
int aep_code(ErrorKind kind);
std::string_view symbol(ErrorKind kind);

/// The name of a kind that AEP does not have; empty for the others.
std::string_view own_name(ErrorKind kind);

/// An expected fault. Its message is one line that names the cause and is fit to show to a user.
/// Synchronous code throws it; work that finishes later delivers it in a `Result`.
class Error : public std::runtime_error {
 public:
  /// `name` is for callers to match, where the kind is too broad, and must be a literal.
  Error(ErrorKind kind, const std::string& message, std::string_view name = {})
      : std::runtime_error(message), kind_(kind), name_(name.empty() ? own_name(kind) : name) {}
  ErrorKind kind() const { return kind_; }
  std::string_view name() const { return name_; }

 private:
  ErrorKind kind_;
  std::string_view name_;
};

template <class... Args>
Error make_error(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  const std::string message = fmt::format(format, std::forward<Args>(args)...);
  return {kind, own_name(kind).empty() ? message : fmt::format("{}: {}", own_name(kind), message)};
}

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  throw make_error(kind, format, std::forward<Args>(args)...);
}

/// The exception being handled, as an `Error`. Call only inside a `catch`. A `std::logic_error` is a bug and
/// no expected fault, so it stops the process.
Error current_error();

/// Stops the process, in every build, when something that cannot happen has happened.
void invariant(bool holds, std::string_view what, const char* file = __builtin_FILE(),
               int line = __builtin_LINE());

/// The value of work that has nothing to return.
struct Unit {};

/// A value, or the error that stood in its way.
template <class T = Unit>
class Result {
 public:
  Result(T value = T{}) : state_(std::move(value)) {}
  Result(Error error) : state_(std::move(error)) {}

  bool ok() const { return state_.index() == 0; }
  const Error& error() const { return std::get<1>(state_); }
  /// Throws the error if there is no value.
  T& value() {
    if (!ok()) throw Error(error());
    return std::get<0>(state_);
  }
  const T& value() const { return const_cast<Result*>(this)->value(); }

 private:
  std::variant<T, Error> state_;
};

/// Calls `work`, and turns the fault that it throws into a failed `Result`; see `current_error`.
template <class Work>
auto try_result(Work&& work) {
  using Value = std::invoke_result_t<Work>;
  using Outcome = Result<std::conditional_t<std::is_void_v<Value>, Unit, Value>>;
  try {
    if constexpr (std::is_void_v<Value>) {
      work();
      return Outcome(Unit{});
    } else {
      return Outcome(work());
    }
  } catch (const std::exception&) {
    return Outcome(current_error());
  }
}

}  // namespace helix
