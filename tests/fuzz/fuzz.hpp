#pragma once

#include <cstdint>
#include <string_view>

#include "protocol/base/error.hpp"

/// Each target defines this. It may refuse its input with a `helix::Error`, and fail in no other way.
void fuzz(std::string_view input);

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    fuzz({reinterpret_cast<const char*>(data), size});
  } catch (const helix::Error&) {
    return 0;
  }
  return 0;
}
