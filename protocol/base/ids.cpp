#include "protocol/base/ids.hpp"

#include <algorithm>
#include <cstdint>
#include <mutex>

#include "protocol/base/crypto.hpp"
#include "protocol/base/time.hpp"

namespace helix {

std::string new_id(std::string_view prefix) {
  constexpr std::string_view kDigits = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
  constexpr std::size_t kTimeDigits = 10;
  constexpr std::size_t kOrderDigits = 3;
  constexpr std::size_t kRandomDigits = 13;

  // The millisecond, then a count within it. A clock that steps back does not reorder ids.
  static std::mutex mutex;
  static std::uint64_t last = 0;
  std::uint64_t position = static_cast<std::uint64_t>(now().time_since_epoch().count()) << (5 * kOrderDigits);
  {
    const std::lock_guard lock(mutex);
    position = last = std::max(position, last + 1);
  }
  std::string ordered(kTimeDigits + kOrderDigits, '0');
  for (auto digit = ordered.rbegin(); position != 0; ++digit, position >>= 5) *digit = kDigits[position & 31];
  std::string random = random_bytes(kRandomDigits);
  for (char& c : random) c = kDigits[c & 31];
  return std::string(prefix) + '_' + ordered + random;
}

bool is_plain_id(std::string_view text) {
  const auto plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.'; };
  return !text.empty() && text.size() <= 64 && text.front() != '.' && std::ranges::all_of(text, plain);
}

}  // namespace helix
