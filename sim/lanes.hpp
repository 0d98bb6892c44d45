#pragma once

/// What the loops over worlds need in order to be vectorised.

#include <algorithm>
#include <bit>
#include <cstdint>

/// Compiles a function once for each vector width; the loader picks the widest that the processor has.
/// No sum is reordered and no multiply-add is fused, so all of them give the same bits.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define HELIX_VECTORISED [[gnu::target_clones("avx512f", "avx2", "default")]]
#else
#define HELIX_VECTORISED
#endif

namespace helix::sim {

/// Within 0.01% of `std::exp`, between e^-40 and e^40, with no call and no branch.
[[gnu::always_inline]] inline float quick_exp(float x) {
  constexpr float kBias = 127;
  const float exponent = std::min(std::max(x, -40.0F), 40.0F) * 1.442695F + kBias;
  const auto whole = static_cast<std::int32_t>(exponent);
  const float part = exponent - static_cast<float>(whole);
  const float two_to_part = 1 + part * (0.695117F + part * (0.227645F + part * 0.077067F));
  return std::bit_cast<float>(whole << 23) * two_to_part;
}

/// Within 0.0002 of `normal_cdf`.
[[gnu::always_inline]] inline float quick_normal_cdf(float x) {
  return 1 / (1 + quick_exp(-x * (1.5976F + 0.070566F * x * x)));
}

}  // namespace helix::sim
