#include "cli/command.hpp"

#include <charconv>
#include <cmath>

#include "cli/terminal.hpp"
#include "protocol/base/error.hpp"
#include "protocol/base/text.hpp"

namespace helix::cli {
namespace {

fs::path xdg_folder(const char* variable, std::string_view otherwise) {
  const char* set = std::getenv(variable);
  return expand_path(set != nullptr && *set != '\0' ? set : otherwise, fs::current_path()) / "helix";
}

}  // namespace

std::string_view Parameter::takes() const {
  if (!value.empty()) return value;
  return is_option() ? "TEXT" : std::string_view(name);
}

const std::vector<Parameter>& common_parameters() {
  using enum Parameter::Kind;
  static const std::vector<Parameter> parameters{
      {"--config", "The configuration (default: ~/.config/helix/helix.toml)", optional, "FILE"},
      {"--data", "The data folder (default: ~/.local/share/helix)", optional, "DIR"},
      {"--url", "Call this server, with the key in HELIX_TOKEN", optional, "URL"},
      {"--json", "Print one JSON value, and progress on stderr", flag}};
  return parameters;
}

std::string_view Subcommand::group() const {
  const std::size_t space = name.find(' ');
  return std::string_view(name).substr(0, space == std::string::npos ? 0 : space);
}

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
    fail(ErrorKind::invalid_params, "{} must be a number, not \"{}\"", name, *given);
  }
  return value;
}

fs::path Invocation::config_file() const {
  if (!has("--config")) return xdg_folder("XDG_CONFIG_HOME", "~/.config") / "helix.toml";
  fs::path file = expand_path(text("--config"), fs::current_path());
  if (!fs::is_regular_file(file))
    fail(ErrorKind::invalid_params,
         "there is no configuration file at {}; `helix init --config FILE` writes one", file.string());
  return file;
}

fs::path Invocation::data_folder() const {
  return has("--data") ? expand_path(text("--data"), fs::current_path())
                       : xdg_folder("XDG_DATA_HOME", "~/.local/share");
}

void Invocation::print(const Json& value, const Styled& text) const {
  if (json()) return write_content(value.text() + '\n', value.text());
  write_lines(stdout, text);
}

void Invocation::progress(const Styled& lines) const { write_lines(progress_stream(), lines); }

void complain(std::string_view message) {
  write_lines(stderr, Styled("helix:", Tone::bad).add(' ' + one_line(message, 4000)));
}

}  // namespace helix::cli
