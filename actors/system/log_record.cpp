#include "actors/system/log_record.hpp"

#include <spdlog/spdlog.h>

namespace helix::actors {
namespace {

spdlog::level::level_enum spdlog_level(config::LogLevel level) {
  if (level == config::LogLevel::info) return spdlog::level::info;
  return level == config::LogLevel::warning ? spdlog::level::warn : spdlog::level::err;
}

}  // namespace

void log_record(config::LogLevel level, std::string_view message, const Json& members) {
  if (!spdlog::should_log(spdlog_level(level))) return;
  spdlog::log(spdlog::source_loc{"record", kLineOfRecords, ""}, spdlog_level(level), "{}",
              merged(json_object("message", message), members).text());
}

void set_log_level(config::LogLevel level) { spdlog::set_level(spdlog_level(level)); }

}  // namespace helix::actors
