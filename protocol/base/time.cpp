#include "protocol/base/time.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <ctime>

namespace helix {

namespace chrono = std::chrono;

namespace {

/// Reads what `format_time` writes. Every stored record has such times, and `strptime` is slow.
std::optional<Time> parse_own_time(std::string_view text) {
  constexpr std::string_view kShape = "0000-00-00T00:00:00.000Z";
  const auto fits = [](char given, char shape) {
    return shape == '0' ? given >= '0' && given <= '9' : given == shape;
  };
  if (!std::ranges::equal(text, kShape, fits)) return std::nullopt;
  const auto number = [text](std::size_t at, std::size_t digits) {
    int value = 0;
    for (const char digit : text.substr(at, digits)) value = 10 * value + (digit - '0');
    return value;
  };
  const auto date = chrono::year(number(0, 4)) / number(5, 2) / number(8, 2);
  if (!date.ok() || number(11, 2) > 23 || number(14, 2) > 59 || number(17, 2) > 59) return std::nullopt;
  return chrono::sys_days(date) + chrono::hours(number(11, 2)) + chrono::minutes(number(14, 2)) +
         chrono::seconds(number(17, 2)) + Millis(number(20, 3));
}

}  // namespace

Time now() { return chrono::floor<Millis>(chrono::system_clock::now()); }

std::string format_time(Time time) {
  const auto day = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss clock(time - day);
  return fmt::format(FMT_COMPILE("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z"), int{date.year()},
                     unsigned{date.month()}, unsigned{date.day()}, clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count(), clock.subseconds().count());
}

std::optional<Time> parse_time(std::string_view text) {
  if (const auto time = parse_own_time(text)) return time;
  const std::string terminated(text);
  std::tm parts{};
  const char* rest = strptime(terminated.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest == nullptr) return std::nullopt;
  int millis = 0;
  if (*rest == '.') {
    int weight = 100;
    for (++rest; *rest >= '0' && *rest <= '9'; ++rest, weight /= 10) millis += weight * (*rest - '0');
  }
  rest = strptime(rest, "%z", &parts);
  const auto date = chrono::year(parts.tm_year + 1900) / (parts.tm_mon + 1) / parts.tm_mday;
  if (rest == nullptr || *rest != '\0' || !date.ok()) return std::nullopt;
  return chrono::sys_days(date) + chrono::hours(parts.tm_hour) + chrono::minutes(parts.tm_min) +
         chrono::seconds(parts.tm_sec - parts.tm_gmtoff) + Millis(millis);
}

std::optional<Millis> parse_duration(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, double>, 5> kUnits{
      {{"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}, {"d", 86400e3}}};
  constexpr double kLongestMs = 1e14;
  if (text.empty()) return std::nullopt;
  double total = 0;
  while (!text.empty()) {
    double count = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), count, std::chars_format::fixed);
    if (error != std::errc{} || count < 0) return std::nullopt;
    text = {end, text.end()};
    const auto* unit = std::ranges::find_if(kUnits, [&](const auto& u) { return text.starts_with(u.first); });
    if (unit == kUnits.end()) return std::nullopt;
    text.remove_prefix(unit->first.size());
    total += count * unit->second;
  }
  if (!(total < kLongestMs)) return std::nullopt;
  return Millis(static_cast<Millis::rep>(total));
}

}  // namespace helix
