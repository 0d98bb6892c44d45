#include "config/cron.hpp"

#include <boost/test/unit_test.hpp>
#include <cstdlib>
#include <ctime>

#include "tests/support.hpp"

using namespace helix;

namespace {

/// The last time that the expression matched in March 2027, which begins on a Monday.
std::string last_in_march(const char* expression, const char* zone = "UTC0") {
  setenv("TZ", zone, 1);
  tzset();
  const auto found = config::Cron(expression)
                         .latest(*parse_time("2027-03-01T00:00:00Z"), *parse_time("2027-03-31T23:59:59Z"));
  return found ? format_time(*found).substr(8, 8) : "never";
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

BOOST_AUTO_TEST_CASE(a_bad_expression_names_its_fault) {
  BOOST_TEST(error_of([] { config::Cron("0 0 0 * *"); }) == "cron: \"0\" is not a valid day (1 to 31)");
  for (const char* bad : {"", "* * * *", "*/0 * * * *", "5-1 * * * *", "* * * * sunday", "1,,2 * * * *"}) {
    BOOST_CHECK_THROW(config::Cron{bad}, Error);
  }
}

BOOST_AUTO_TEST_SUITE_END()
