#include "sim/random.hpp"

#include <algorithm>
#include <boost/math/special_functions/erf.hpp>
#include <boost/random/gamma_distribution.hpp>
#include <boost/random/normal_distribution.hpp>
#include <cmath>
#include <numbers>

namespace helix::sim {

Random::Random(std::uint64_t seed, std::string_view stream) : state_(seed) {
  state_ = (*this)();
  for (const unsigned char c : stream) state_ = (*this)() ^ c;
}

double Random::normal() { return boost::random::normal_distribution<>()(*this); }

double Random::gamma(double shape) { return boost::random::gamma_distribution<>(shape)(*this); }

double Random::beta(double ones, double zeros) {
  const double part = gamma(ones);
  return part / (part + gamma(zeros));
}

double normal_cdf(double x) { return 0.5 * std::erfc(-x / std::numbers::sqrt2); }

double normal_quantile(double chance) {
  constexpr double kEdge = 1e-15;
  using InDoubles = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  return -std::numbers::sqrt2 * boost::math::erfc_inv(2 * std::clamp(chance, kEdge, 1 - kEdge), InDoubles());
}

}  // namespace helix::sim
