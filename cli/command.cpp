#include "cli/command.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>

#include "protocol/base/error.hpp"
#include "protocol/base/text.hpp"

namespace helix::cli {
namespace {

fs::path xdg_folder(const char* variable, std::string_view otherwise) {
  const char* set = std::getenv(variable);
  return expand_path(set != nullptr && *set != '\0' ? set : otherwise, fs::current_path()) / "helix";
}

void put_line(std::FILE* stream, std::string_view line) {
  std::fwrite(line.data(), 1, line.size(), stream);
  if (!line.empty() && !line.ends_with('\n')) std::fputc('\n', stream);
  std::fflush(stream);
}

std::size_t width_of(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; }));
}

}  // namespace

std::vector<std::string> Invocation::list(const std::string& name) const {
  return has(name) ? values_.at(name) : std::vector<std::string>{};
}

std::optional<std::string> Invocation::optional(const std::string& name) const {
  return has(name) ? std::optional(values_.at(name).back()) : std::nullopt;
}

std::optional<double> Invocation::number(const std::string& name) const {
  const auto given = optional(name);
  if (!given) return std::nullopt;
  double value = 0;
  const auto [end, error] = std::from_chars(given->data(), given->data() + given->size(), value);
  if (error != std::errc{} || *end != '\0' || !std::isfinite(value)) {
    fail(Code::invalid_params, "{} must be a number, not \"{}\"", name, *given);
  }
  return value;
}

fs::path Invocation::config_file() const {
  if (!has("--config")) return xdg_folder("XDG_CONFIG_HOME", "~/.config") / "helix.toml";
  fs::path file = expand_path(text("--config"), fs::current_path());
  if (!fs::is_regular_file(file))
    fail(Code::invalid_params, "there is no configuration file at {}", file.string());
  return file;
}

fs::path Invocation::data_folder() const {
  return has("--data") ? expand_path(text("--data"), fs::current_path())
                       : xdg_folder("XDG_DATA_HOME", "~/.local/share");
}

void Invocation::print(const Json& value, std::string_view text) const {
  put_line(stdout, json() ? value.text() : printable(text));
}

void Invocation::progress(std::string_view line) const {
  put_line(json() ? stderr : stdout, printable(line));
}

void complain(std::string_view message) { put_line(stderr, "helix: " + one_line(message, 4000)); }

std::string columns(const std::vector<std::vector<std::string>>& rows) {
  constexpr std::size_t kMaxCellBytes = 100;
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t at = 0; at < row.size(); ++at)
      widths[at] = std::max(widths[at], width_of(one_line(row[at], kMaxCellBytes)));
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t at = 0; at < row.size(); ++at) {
      const std::string cell = one_line(row[at], kMaxCellBytes);
      text += cell + (at + 1 < row.size() ? std::string(widths[at] - width_of(cell) + 2, ' ') : "\n");
    }
  }
  return text;
}

}  // namespace helix::cli
