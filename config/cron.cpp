#include "config/cron.hpp"

#include <charconv>
#include <ctime>
#include <iterator>
#include <map>
#include <sstream>
#include <vector>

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
    fail(Code::invalid_params, "cron: \"{}\" is not a valid {} ({} to {})", text, name, least, most);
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

}  // namespace

Cron::Cron(std::string_view expression) {
  static const std::map<std::string, std::string> shorthands{{"@hourly", "0 * * * *"},
                                                             {"@daily", "0 0 * * *"},
                                                             {"@weekly", "0 0 * * 0"},
                                                             {"@monthly", "0 0 1 * *"},
                                                             {"@yearly", "0 0 1 1 *"}};
  const std::string text = to_lower(trim(expression));
  std::istringstream words(shorthands.contains(text) ? shorthands.at(text) : text);
  const std::vector<std::string> field{std::istream_iterator<std::string>(words), {}};
  if (field.size() != 5) {
    fail(Code::invalid_params, "cron: \"{}\" needs five fields: minute, hour, day, month, weekday",
         expression);
  }
  minutes_ = CronField{"minute", 0, 59}.read(field[0]);
  hours_ = CronField{"hour", 0, 23}.read(field[1]);
  days_ = CronField{"day", 1, 31}.read(field[2]);
  months_ = CronField{"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"}.read(field[3]);
  weekdays_ = CronField{"weekday", 0, 7, "sun mon tue wed thu fri sat"}.read(field[4]);
  if (weekdays_[7]) weekdays_.set(0);
  either_day_ = !field[2].starts_with('*') && !field[4].starts_with('*');
}

std::optional<Time> Cron::latest(Time after, Time until) const {
  using std::chrono::minutes;
  for (auto minute = std::chrono::floor<minutes>(until); minute > after; minute -= minutes(1)) {
    const std::time_t seconds = std::chrono::system_clock::to_time_t(minute);
    std::tm local{};
    localtime_r(&seconds, &local);
    const auto has = [](const Values& values, int value) { return values[static_cast<std::size_t>(value)]; };
    const bool day = has(days_, local.tm_mday);
    const bool weekday = has(weekdays_, local.tm_wday);
    if (has(minutes_, local.tm_min) && has(hours_, local.tm_hour) && has(months_, local.tm_mon + 1) &&
        (either_day_ ? day || weekday : day && weekday)) {
      return minute;
    }
  }
  return std::nullopt;
}

}  // namespace helix::config
