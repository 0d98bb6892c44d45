#include "config/cron.hpp"

#include <cctz/time_zone.h>

#include <charconv>
#include <ctime>
#include <iterator>
#include <map>
#include <sstream>

#include "protocol/base/error.hpp"
#include "protocol/base/text.hpp"

namespace helix::config {
namespace {

struct CronField {
  std::string_view name;
  int least;
  int most;
  std::string_view words;  ///< three letters and a space for each value, from `least`

  [[noreturn]] void refuse(std::string_view text) const {
    fail(ErrorKind::invalid_params, "cron: \"{}\" is not a valid {} ({} to {})", text, name, least, most);
  }

  int number(std::string_view text, int lowest) const {
    int value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc{} || end != text.end() || value < lowest || value > most) refuse(text);
    return value;
  }

  int value(std::string_view text) const {
    const auto word = text.size() == 3 ? words.find(text) : std::string_view::npos;
    return word != std::string_view::npos ? least + static_cast<int>(word / 4) : number(text, least);
  }

  std::bitset<60> read(std::string_view list) const {
    std::bitset<60> values;
    for (const std::string_view item : split(list, ',')) {
      const auto stepped = split(item, '/');
      const auto ends = split(stepped[0], '-');
      const bool any = stepped[0] == "*";
      const int first = any ? least : value(ends[0]);
      const int last = ends.size() > 1 ? value(ends[1]) : (any || stepped.size() > 1) ? most : first;
      if (stepped.size() > 2 || ends.size() > 2 || first > last) refuse(item);
      const int step = stepped.size() > 1 ? number(stepped[1], 1) : 1;
      for (int each = first; each <= last; each += step) values.set(static_cast<std::size_t>(each));
    }
    return values;
  }
};

std::chrono::seconds server_offset_at(std::chrono::sys_seconds time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm local{};
  localtime_r(&seconds, &local);
  return std::chrono::seconds(local.tm_gmtoff);
}

cctz::time_zone zone_named(const std::string& name) {
  cctz::time_zone zone;
  if (!cctz::load_time_zone(name, &zone)) {
    fail(ErrorKind::invalid_params,
         "time_zone: \"{}\" is not in this machine's tzdata; write a name such as Europe/Berlin",
         one_line(name));
  }
  return zone;
}

}  // namespace

Cron::Cron(std::string_view expression, const std::string& time_zone) : offset_at_(server_offset_at) {
  if (!time_zone.empty()) {
    offset_at_ = [zone = zone_named(time_zone)](std::chrono::sys_seconds time) {
      return std::chrono::seconds(zone.lookup(time).offset);
    };
  }
  static const std::map<std::string, std::string> shorthands{{"@hourly", "0 * * * *"},
                                                             {"@daily", "0 0 * * *"},
                                                             {"@weekly", "0 0 * * 0"},
                                                             {"@monthly", "0 0 1 * *"},
                                                             {"@yearly", "0 0 1 1 *"}};
  const std::string text = to_lower(trim(expression));
  std::istringstream words(shorthands.contains(text) ? shorthands.at(text) : text);
  const std::vector<std::string> field{std::istream_iterator<std::string>(words), {}};
  if (field.size() != 5) {
    fail(ErrorKind::invalid_params, "cron: \"{}\" needs five fields: minute, hour, day, month, weekday",
         expression);
  }
  minutes_ = CronField{"minute", 0, 59}.read(field[0]);
  hours_ = CronField{"hour", 0, 23}.read(field[1]);
  days_ = CronField{"day", 1, 31}.read(field[2]);
  months_ = CronField{"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"}.read(field[3]);
  weekdays_ = CronField{"weekday", 0, 7, "sun mon tue wed thu fri sat"}.read(field[4]);
  if (weekdays_[7]) weekdays_.set(0);
  either_day_ = !field[2].starts_with('*') && !field[4].starts_with('*');
  for (unsigned month = 1; month <= 12; ++month) {
    for (unsigned day = 1; months_[month] && day <= 31; ++day) {
      if (either_day_ || (days_[day] && (std::chrono::month(month) / std::chrono::day(day)).ok())) return;
    }
  }
  fail(ErrorKind::invalid_params, "cron: \"{}\" never comes, since none of its months has such a day",
       expression);
}

bool Cron::matches(ClockTime time) const {
  const auto midnight = std::chrono::floor<std::chrono::days>(time);
  const auto minute = static_cast<std::size_t>((time - midnight).count());
  if (!minutes_[minute % 60] || !hours_[minute / 60]) return false;
  const std::chrono::year_month_day date(midnight);
  const bool day = days_[static_cast<unsigned>(date.day())];
  const bool weekday = weekdays_[std::chrono::weekday(midnight).c_encoding()];
  return months_[static_cast<unsigned>(date.month())] && (either_day_ ? day || weekday : day && weekday);
}

std::vector<Time> Cron::times(Time after, Time until) const {
  using std::chrono::minutes;
  // Clocks go back by less than this, so starting here shows whether they have already been at a time.
  constexpr std::chrono::hours kLeadIn{3};
  const bool hourly = hours_.count() == 24;
  std::vector<Time> due;
  std::optional<ClockTime> furthest;
  for (auto minute = std::chrono::floor<minutes>(after) - kLeadIn; minute <= until; minute += minutes(1)) {
    const ClockTime shown(std::chrono::floor<minutes>(minute.time_since_epoch() + offset_at_(minute)));
    bool is_due = false;
    for (ClockTime passed = hourly || !furthest ? shown : *furthest + minutes(1); passed <= shown;
         passed += minutes(1)) {
      is_due = is_due || matches(passed);
    }
    furthest = std::max(shown, furthest.value_or(shown));
    if (is_due && minute > after) due.emplace_back(minute);
  }
  return due;
}

}  // namespace helix::config
