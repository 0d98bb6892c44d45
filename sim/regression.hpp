#pragma once

#include <array>
#include <cmath>
#include <cstddef>

#include "sim/random.hpp"

namespace helix::sim {

template <std::size_t N>
using Vector = std::array<double, N>;

template <std::size_t N>
double dot(const Vector<N>& first, const Vector<N>& second) {
  double sum = 0;
  for (std::size_t i = 0; i < N; ++i) sum += first[i] * second[i];
  return sum;
}

struct Normal {
  double mean = 0;
  double sd = 1;
};

/// The normal posterior of the N coefficients of a linear regression. Nearly every step of the model's
/// sampler is one of these.
template <std::size_t N>
class Regression {
 public:
  /// Every coefficient needs one.
  void prior(std::size_t index, Normal belief) {
    const double weight = 1 / (belief.sd * belief.sd);
    precision_[index][index] += weight;
    pull_[index] += weight * belief.mean;
  }

  /// Adds the observation `y = coefficients . x + noise`, whose noise has variance `1 / weight`.
  void add(const Vector<N>& x, double y, double weight) {
    for (std::size_t i = 0; i < N; ++i) {
      const double weighted = weight * x[i];
      pull_[i] += weighted * y;
      for (std::size_t j = 0; j < N; ++j) precision_[i][j] += weighted * x[j];
    }
  }

  /// Moves `value` to a new draw on the far side of the mean (Adler's over-relaxation). That leaves the
  /// posterior as it is, but a chain of such draws travels faster and its errors cancel.
  void redraw(Vector<N>& value, Random& random) const {
    constexpr double kRebound = -0.8;
    constexpr double kFresh = 0.6;  // sqrt(1 - kRebound^2)
    // The precision becomes its Cholesky factor L, and the pull becomes L^-1 pull plus noise.
    auto lower = precision_;
    auto pull = pull_;
    Vector<N> inverse_diagonal;
    for (std::size_t i = 0; i < N; ++i) {
      for (std::size_t j = 0; j <= i; ++j) {
        double rest = lower[i][j];
        for (std::size_t k = 0; k < j; ++k) rest -= lower[i][k] * lower[j][k];
        if (j == i) inverse_diagonal[i] = 1 / std::sqrt(rest);
        lower[i][j] = rest * inverse_diagonal[j];
      }
      for (std::size_t k = 0; k < i; ++k) pull[i] -= lower[i][k] * pull[k];
      pull[i] *= inverse_diagonal[i];
    }
    for (std::size_t i = N; i-- > 0;) {
      double step = (1 - kRebound) * pull[i] + kFresh * random.normal();
      for (std::size_t k = i + 1; k < N; ++k) step -= lower[k][i] * pull[k];
      pull[i] = step * inverse_diagonal[i];
      value[i] = kRebound * value[i] + pull[i];
    }
  }

 private:
  std::array<Vector<N>, N> precision_{};
  Vector<N> pull_{};
};

/// The posterior of a standard deviation, from deviations about a known mean.
class Scatter {
 public:
  /// The `guess` counts for as much as `worth` deviations.
  Scatter(double guess, double worth) : squares_(worth * guess * guess), count_(worth) {}

  void add(double deviation, double weight = 1) {
    squares_ += weight * deviation * deviation;
    ++count_;
  }
  double draw(Random& random) const { return std::sqrt(squares_ / (2 * random.gamma(count_ / 2))); }

 private:
  double squares_;
  double count_;
};

}  // namespace helix::sim
