#include "actors/executor/credentials.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <ranges>

#include "protocol/base/text.hpp"
#include "workspace/files/folder.hpp"

namespace helix::actors {
namespace {

constexpr std::size_t kMaxSettingsBytes = 256 << 10;
constexpr std::size_t kMaxFilesPerFolder = 256;
constexpr std::size_t kShortestBareToken = 20;
constexpr std::size_t kMaxSearchedBytes = 4 << 20;

bool holds_part(std::string_view text, std::string_view part) {
  return memmem(text.data(), text.size(), part.data(), part.size()) != nullptr;
}

bool is_credential_name(std::string_view name) {
  constexpr auto kWords = names("key", "token", "secret", "pass", "credential", "auth");
  // These say where a credential is, which it is, or how it is used.
  constexpr auto kEndings =
      names("file", "path", "dir", "url", "uri", "type", "name", "_id", "method", "domain", "provider",
            "host", "prefix", "mode", "model", "realm", "region", "issuer", "audience", "ttl", "expiry",
            "expiration", "expires_in", "timeout", "seconds", "_ms");
  const std::string lower = boost::replace_all_copy(to_lower(name), "author", "");
  return (std::ranges::any_of(kWords, [&](auto word) { return holds_part(lower, word); }) &&
          std::ranges::none_of(kEndings, [&](auto ending) { return lower.ends_with(ending); })) ||
         to_lower(name).ends_with("authorization");
}

bool is_bare_token(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || holds_part("+/=_-.", std::string(1, static_cast<char>(c)));
  };
  const auto is_digit = [](unsigned char c) { return std::isdigit(c) != 0; };
  return text.size() >= kShortestBareToken && std::ranges::all_of(text, is_plain) &&
         std::ranges::any_of(text, is_digit) && text.find('=') >= text.size() - 2;
}

void add_setting(std::string_view name, std::string_view value, std::vector<std::string>& found) {
  const bool is_path = value.starts_with('/') || value.starts_with("./") || value.starts_with("~/");
  if (const auto scheme = value.find("://"); scheme != std::string_view::npos) {
    const std::string_view host = split(value.substr(scheme + 3), '/').front();
    const auto at = host.rfind('@');
    if (at != std::string_view::npos && host.find(':') < at)
      found.emplace_back(host.substr(0, at).substr(host.find(':') + 1));
  } else if (is_credential_name(name) && !is_path && !value.starts_with('$')) {
    found.emplace_back(value);
    // A key of many lines may be written with other line ends, and a header without its scheme.
    for (const std::string_view line : split(value, '\n')) {
      if (const auto last = trim(line.substr(line.rfind(' ') + 1)); last != value && is_bare_token(last))
        found.emplace_back(last);
    }
  }
}

void add_json(std::string_view name, JsonView value, std::vector<std::string>& found) {
  if (value.is_string()) add_setting(name, value.view(), found);
  for (const JsonView item : value.items()) add_json(name, item, found);
  for (const auto& [inner, member] : value.members()) add_json(inner, member, found);
}

std::string_view unquoted(std::string_view text) {
  text = trim(text);
  if (text.starts_with('"') || text.starts_with('\'')) return split(text.substr(1), text.front()).front();
  return trim(text.substr(0, text.find(" #")));
}

void add_line(std::string_view line, std::vector<std::string>& found) {
  if (is_bare_token(line)) return void(found.emplace_back(line));
  const auto words = split(line, ' ');
  if (const auto word = std::ranges::find(words, "password"); words.end() - word > 1)
    found.emplace_back(word[1]);
  // An .npmrc has a colon in its names, and YAML may have an equals sign in its values.
  const auto sign = std::min(line.find('='), line.find(": "));
  if (sign != std::string_view::npos)
    add_setting(unquoted(line.substr(0, sign)), unquoted(line.substr(sign + 1)), found);
  if (sign == std::string_view::npos) add_setting("", line, found);
}

/// The first secret in a text that has one. `Secrets` tells only whether there is any, so it is closed in on.
std::string_view first_secret(std::string_view text, const storage::Secrets& secrets) {
  const auto is_clean = [&](std::string_view part) { return secrets.mask(part) == part; };
  const auto sizes = std::views::iota(std::size_t{0}, text.size());
  const auto first_where_not = [&](auto holds) {
    return static_cast<std::size_t>(std::ranges::partition_point(sizes, holds) - sizes.begin());
  };
  text = text.substr(0, first_where_not([&](std::size_t size) { return is_clean(text.substr(0, size)); }));
  return text.substr(text.size() - first_where_not([&](std::size_t size) {
                       return size < text.size() && is_clean(text.substr(text.size() - size));
                     }));
}

}  // namespace

std::vector<std::string> credentials_in_file(std::string_view text) {
  std::vector<std::string> found;
  text = without_bom(text);
  if (const auto json = try_result([&] { return JsonDoc::parse(text); }); json.ok()) {
    add_json("", json.value(), found);
  } else {
    for (const std::string_view line : split(text, '\n')) add_line(trim(line), found);
  }
  return found;
}

std::vector<fs::path> granted_files(const Grants& grants, const fs::path& root) {
  std::vector<fs::path> files;
  for (const std::string& pattern : grants.files) {
    const fs::path relative = expand_path(pattern, root).lexically_relative(root);
    for (const fs::path& path : workspace::paths_matching(root, relative))
      files.push_back(path.lexically_relative(root));
  }
  return files;
}

void Credentials::learn(const Grants& grants, const workspace::Env& env, const fs::path& root) {
  std::vector<std::string> found;
  for (const auto& [name, value] : env) {
    const auto grants_it = [&name = name](const std::string& pattern) { return glob_match(pattern, name); };
    if (std::ranges::any_of(grants.env, grants_it)) add_setting(name, value, found);
  }
  const std::scoped_lock lock(mutex_);
  add(found);
  for (const fs::path& file : granted_files(grants, root)) learn_path(root / file);
  for (const std::string& mount : grants.mounts)
    learn_path(mount.starts_with("~/") ? workspace::env_value(env, "HOME") + mount.substr(1) : mount);
}

void Credentials::add(const std::vector<std::string>& values) {
  for (const std::string& value : values) {
    // `Secrets` decides what is too short or too plain to look for.
    storage::Secrets alone;
    alone.add(value);
    if (alone.mask(std::string_view(value)) != value) granted_.insert(value);
  }
}

void Credentials::learn_path(const fs::path& path) {
  std::error_code unreadable;
  std::vector<fs::path> files{path};
  // A folder may be a data set, whose every line looks like a token.
  const auto is_suspect = [](const fs::path& place) {
    const std::string name = (place.has_filename() ? place : place.parent_path()).filename();
    return name.starts_with('.') || is_credential_name(name);
  };
  const bool is_settings = is_suspect(path) || holds_part(path.string(), "config");
  for (const fs::path& inner : fs::directory_iterator(path, unreadable)) {
    if (files.size() < kMaxFilesPerFolder && (is_settings || is_suspect(inner))) files.push_back(inner);
  }
  for (const fs::path& file : files) {
    if (!fs::is_regular_file(file, unreadable) || fs::file_size(file, unreadable) > kMaxSettingsBytes)
      continue;
    if (const auto text = try_result([&] { return read_file(file); }); text.ok())
      add(credentials_in_file(text.value()));
  }
}

bool Credentials::are_any_granted() const {
  const std::scoped_lock lock(mutex_);
  return !granted_.empty();
}

bool Credentials::is_secret(const std::string& value, const Committed& committed) {
  if (const auto known = is_secret_.find(value); known != is_secret_.end()) return known->second;
  const auto files = committed.mirror.read_all(
      committed.commit, [](const std::string& /*path*/) { return true; }, kMaxSearchedBytes);
  return is_secret_[value] =
             std::ranges::none_of(files, [&](const auto& file) { return holds_part(file.second, value); });
}

bool Credentials::appear_in(std::string_view bytes, const Committed& committed) {
  // Without its zeros, text in UTF-16 or UTF-32 is found as well.
  std::string text(bytes);
  std::erase(text, '\0');
  const std::scoped_lock lock(mutex_);
  const auto shows = [&](const std::string& value) {
    return holds_part(text, value) && is_secret(value, committed);
  };
  if (std::ranges::any_of(granted_, shows)) return true;
  while (of_node_.mask(std::string_view(text)) != text) {
    const std::string value(first_secret(text, of_node_));
    if (value.size() < 2 || is_secret(value, committed)) return true;
    boost::replace_all(text, value, "\n");
  }
  return false;
}

Json Credentials::mask(Json json, const Committed& committed) {
  const std::scoped_lock lock(mutex_);
  storage::Secrets shown;
  for (const std::string& value : granted_) {
    storage::Secrets alone;
    alone.add(value);
    if (alone.appear_in(json) && is_secret(value, committed)) shown.add(value);
  }
  return of_node_.mask(shown.mask(std::move(json)));
}

}  // namespace helix::actors
