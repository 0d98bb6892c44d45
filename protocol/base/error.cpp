#include "protocol/base/error.hpp"

#include <cstdio>
#include <cstdlib>

namespace helix {

int aep_code(ErrorKind kind) { return static_cast<int>(own_name(kind).empty() ? kind : ErrorKind::internal); }

std::string_view own_name(ErrorKind kind) {
  if (kind == ErrorKind::no_quorum) return "no_quorum";
  if (kind == ErrorKind::outcome_unknown) return "outcome_unknown";
  return kind == ErrorKind::node_unreachable ? "node_unreachable" : "";
}

std::string_view symbol(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::parse_error:
      return "parse_error";
    case ErrorKind::invalid_request:
      return "invalid_request";
    case ErrorKind::method_not_found:
      return "method_not_found";
    case ErrorKind::invalid_params:
      return "invalid_params";
    case ErrorKind::internal:
    case ErrorKind::no_quorum:
    case ErrorKind::outcome_unknown:
    case ErrorKind::node_unreachable:
      return "internal_error";
    case ErrorKind::authn_failed:
      return "authn_failed";
    case ErrorKind::authz_denied:
      return "authz_denied";
    case ErrorKind::capability_not_supported:
      return "capability_not_supported";
    case ErrorKind::ceiling_exceeded:
      return "ceiling_exceeded";
    case ErrorKind::budget_exhausted:
      return "budget_exhausted";
    case ErrorKind::tree_boundary_violation:
      return "tree_boundary_violation";
    case ErrorKind::subject_not_found:
      return "subject_not_found";
    case ErrorKind::constitution_policy_violation:
      return "constitution_policy_violation";
    case ErrorKind::not_found:
      return "tool_not_found";
    case ErrorKind::version_mismatch:
      return "version_mismatch";
    case ErrorKind::session_expired:
      return "session_expired";
    case ErrorKind::lifecycle_conflict:
      return "lifecycle_conflict";
  }
  return "unknown";
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::logic_error& bug) {
    invariant(false, bug.what());
    throw;
  } catch (const std::exception& other) {
    return {ErrorKind::internal, other.what()};
  }
}

void invariant(bool holds, std::string_view what, const char* file, int line) {
  if (holds) return;
  fmt::print(stderr, "helix: broken invariant at {}:{}: {}\n", file, line, what);
  std::abort();
}

}  // namespace helix
