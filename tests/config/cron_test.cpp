#include "config/cron.hpp"

#include <boost/test/unit_test.hpp>
#include <cstdlib>
#include <ctime>
#include <random>

#include "tests/support.hpp"

using namespace helix;

namespace {

/// The last time that the expression matched in March 2027, which begins on a Monday.
std::string last_in_march(const char* expression, const char* zone = "UTC0") {
  setenv("TZ", zone, 1);
  tzset();
  const auto found = config::Cron(expression)
                         .times(*parse_time("2027-03-01T00:00:00Z"), *parse_time("2027-03-31T23:59:59Z"));
  return found.empty() ? "never" : format_time(found.back()).substr(8, 8);
}

/// The times of one day in UTC.
std::string times_on(const std::string& date, const char* expression, const char* zone) {
  const Time start = *parse_time(date + "T00:00:00Z") - Millis(1);
  std::string found;
  for (const Time time : config::Cron(expression, zone).times(start, start + std::chrono::days(1)))
    found += format_time(time).substr(11, 5) + ' ';
  return found;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(cron)

BOOST_AUTO_TEST_CASE(lists_ranges_steps_and_names_match_as_in_crontab) {
  BOOST_TEST(last_in_march("*/20 9-17/4 * * *") == "31T17:40");
  BOOST_TEST(last_in_march(" 30  8 * MAR thu,Fri ") == "26T08:30");
  BOOST_TEST(last_in_march("0 0 * * 7") == last_in_march("@weekly"));
  BOOST_TEST(last_in_march("0 0 13 * mon") == "29T00:00");
  BOOST_TEST(last_in_march("0 0 30 * mon") == "30T00:00");
  BOOST_TEST(last_in_march("@monthly") == "never");
  BOOST_TEST(last_in_march("0 8 15 * *", "EET-2") == "15T06:00");
}

BOOST_AUTO_TEST_CASE(a_time_of_night_comes_once_when_the_clocks_change) {
  BOOST_TEST(times_on("2027-03-27", "30 2 * * *", "Europe/Berlin") == "01:30 ");
  BOOST_TEST(times_on("2027-03-28", "30 2 * * *", "Europe/Berlin") == "01:00 ");
  BOOST_TEST(times_on("2027-10-31", "30 2 * * *", "Europe/Berlin") == "00:30 ");
  BOOST_TEST(times_on("2027-10-31", "30 * * * *", "Europe/Berlin").size() == 24U * 6);
  BOOST_TEST(times_on("2027-03-28", "30 * * * *", "Europe/Berlin").size() == 24U * 6);
  setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
  tzset();
  BOOST_TEST(times_on("2027-03-28", "30 2 * * *", "") == "01:00 ");
}

BOOST_AUTO_TEST_CASE(a_daily_time_comes_once_a_day_however_the_year_is_cut_up) {
  std::mt19937 random(27);
  for (const char* zone : {"America/Santiago", "Australia/Lord_Howe", "Antarctica/Troll"}) {
    const config::Cron cron(fmt::format("{} {} * * *", random() % 30, zone[1] == 'm' ? 0 : 2), zone);
    const Time end = *parse_time("2028-01-01T12:00:00Z");
    std::size_t count = 0;
    for (Time from = *parse_time("2027-01-01T12:00:00Z"), to; from < end; from = to) {
      to = std::min(end, from + std::chrono::seconds(random() % 200'000));
      count += cron.times(from, to).size();
    }
    BOOST_TEST(count == 365U, zone);
  }
}

BOOST_AUTO_TEST_CASE(a_bad_expression_names_its_fault) {
  BOOST_TEST(error_of([] { config::Cron("0 0 0 * *"); }) == "cron: \"0\" is not a valid day (1 to 31)");
  BOOST_CHECK_THROW(config::Cron("@daily", "Europe/Berlni"), Error);
  for (const char* bad :
       {"0 0 30 feb *", "", "* * * *", "*/0 * * * *", "5-1 * * * *", "* * * * sunday", "1,,2 * * * *"}) {
    BOOST_CHECK_THROW(config::Cron{bad}, Error);
  }
}

BOOST_AUTO_TEST_SUITE_END()
