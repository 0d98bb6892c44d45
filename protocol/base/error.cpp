#include "protocol/base/error.hpp"

#include <cstdio>
#include <cstdlib>

namespace helix {

std::string_view symbol(Code code) {
  switch (code) {
    case Code::parse_error:
      return "parse_error";
    case Code::invalid_request:
      return "invalid_request";
    case Code::method_not_found:
      return "method_not_found";
    case Code::invalid_params:
      return "invalid_params";
    case Code::internal:
      return "internal_error";
    case Code::authn_failed:
      return "authn_failed";
    case Code::authz_denied:
      return "authz_denied";
    case Code::capability_not_supported:
      return "capability_not_supported";
    case Code::ceiling_exceeded:
      return "ceiling_exceeded";
    case Code::budget_exhausted:
      return "budget_exhausted";
    case Code::tree_boundary_violation:
      return "tree_boundary_violation";
    case Code::subject_not_found:
      return "subject_not_found";
    case Code::constitution_policy_violation:
      return "constitution_policy_violation";
    case Code::not_found:
      return "tool_not_found";
    case Code::version_mismatch:
      return "version_mismatch";
    case Code::session_expired:
      return "session_expired";
    case Code::lifecycle_conflict:
      return "lifecycle_conflict";
  }
  return "unknown";
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::exception& other) {
    return {Code::internal, other.what()};
  }
}

void invariant(bool holds, std::string_view what, const char* file, int line) {
  if (holds) return;
  fmt::print(stderr, "helix: broken invariant at {}:{}: {}\n", file, line, what);
  std::abort();
}

}  // namespace helix
