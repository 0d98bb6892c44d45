#pragma once

#include "config/config.hpp"

namespace helix::actors {

/// As the line of a message's source, this says that its text is a JSON object.
inline constexpr int kLineOfRecords = -1;

/// A line of the server's log with members of its own beside `time`, `level` and `message`.
void log_record(config::LogLevel level, std::string_view message, const Json& members);
void set_log_level(config::LogLevel level);

}  // namespace helix::actors
