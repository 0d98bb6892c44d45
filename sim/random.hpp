#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

namespace helix::sim {

/// Seeded random numbers (SplitMix64). The standard library's distributions are avoided because their
/// output differs between implementations.
class Random {
 public:
  using result_type = std::uint64_t;

  /// Each `stream` of one seed is a sequence of its own.
  explicit Random(std::uint64_t seed, std::string_view stream = {});

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return UINT64_MAX; }
  result_type operator()() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  /// Strictly between 0 and 1.
  double uniform() {
    return (static_cast<double>(static_cast<std::int64_t>((*this)() >> 12)) + 0.5) * 0x1p-52;
  }
  std::size_t below(std::size_t bound) { return ((*this)() >> 32) * bound >> 32; }
  double normal();
  double gamma(double shape);
  double beta(double ones, double zeros);

  template <class T>
  void shuffle(std::span<T> items) {
    for (std::size_t left = items.size(); left > 1; --left) std::swap(items[left - 1], items[below(left)]);
  }

 private:
  std::uint64_t state_;
};

double normal_cdf(double x);
/// The inverse of `normal_cdf`, kept finite at 0 and 1.
double normal_quantile(double chance);

}  // namespace helix::sim
