#include "node/telemetry/log.hpp"

#include <spdlog/async.h>
#include <spdlog/sinks/null_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

namespace helix::node {
namespace {

constexpr std::size_t kMaxWaitingLines = 1024;

class JsonLines final : public spdlog::formatter {
 public:
  explicit JsonLines(const storage::Secrets* secrets) : secrets_(secrets) {}

  void format(const spdlog::details::log_msg& message, spdlog::memory_buf_t& out) override {
    const std::string text(message.payload.begin(), message.payload.end());
    const auto level = spdlog::level::to_string_view(message.level);
    const Json line =
        merged(json_object("time", std::chrono::floor<Millis>(message.time), "level",
                           std::string(level.begin(), level.end())),
               message.source.line == kLineOfRecords ? Json::trusted(text) : json_object("message", text));
    fmt::format_to(std::back_inserter(out), "{}\n",
                   (secrets_ != nullptr ? secrets_->mask_with_urls(line) : line).text());
  }

  std::unique_ptr<formatter> clone() const override { return std::make_unique<JsonLines>(secrets_); }

 private:
  const storage::Secrets* secrets_;
};

}  // namespace

void start_log() {
  spdlog::init_thread_pool(kMaxWaitingLines, 1);
  spdlog::set_default_logger(spdlog::create_async_nb<spdlog::sinks::stderr_sink_mt>("helix"));
  spdlog::set_formatter(std::make_unique<JsonLines>(nullptr));
}

void mask_log(const storage::Secrets& secrets) {
  spdlog::set_formatter(std::make_unique<JsonLines>(&secrets));
}

std::size_t dropped_log_lines() {
  const auto pool = spdlog::thread_pool();
  return pool ? pool->overrun_counter() : 0;
}

void flush_log(Done<> done) {
  const auto pool = spdlog::thread_pool();
  if (!pool) return done(Unit{});
  // A flush waits in the lines' queue, and holds its logger, and so this sink, until its turn has come.
  const spdlog::sink_ptr last(new spdlog::sinks::null_sink_mt, [done = std::move(done)](const auto* sink) {
    delete sink;
    done(Unit{});
  });
  std::make_shared<spdlog::async_logger>("", last, pool, spdlog::async_overflow_policy::overrun_oldest)
      ->flush();
}

}  // namespace helix::node
