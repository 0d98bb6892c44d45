#pragma once

#include <string>

#include "protocol/base/error.hpp"

namespace helix {

/// The message of the error that `work` throws; empty if it throws none.
inline std::string error_of(auto&& work) {
  const auto result = try_result([&] { work(); });
  return result.ok() ? "" : result.error().what();
}

}  // namespace helix
