#include "actors/journal/secrets.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "protocol/base/fields.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors {
namespace {

constexpr std::string_view kMask = "[MASKED]";
constexpr std::size_t kShortestSecret = 8;
constexpr std::size_t kShortestGuessedSecret = 12;

bool holds_text(std::string_view text, std::string_view part) {
  return memmem(text.data(), text.size(), part.data(), part.size()) != nullptr;
}

/// The password of each URL in the text, or its user where that is a token standing alone.
std::vector<std::string_view> url_credentials(std::string_view text) {
  constexpr std::size_t kShortestToken = 20;
  std::vector<std::string_view> found;
  for (auto at = text.find("://"); at != std::string_view::npos; at = text.find("://")) {
    text.remove_prefix(at + 3);
    const auto authority = text.substr(0, text.find_first_of("/ \t\r\n\"'<>\\"));
    if (authority.find('@') == std::string_view::npos) continue;
    const auto user = authority.substr(0, authority.rfind('@'));
    const auto colon = user.find(':');
    const auto secret = user.substr(colon + 1);
    const bool placeholder = secret.find_first_of("${") != std::string_view::npos;
    if (!placeholder &&
        secret.size() >= (colon == std::string_view::npos ? kShortestToken : kShortestGuessedSecret)) {
      found.push_back(secret);
    }
  }
  return found;
}

void write_masked(JsonView value, const Secrets& secrets, JsonWriter& out) {
  if (value.is_object()) {
    out.begin_object();
    for (const auto& [name, member] : value.members()) {
      out.key(name);
      write_masked(member, secrets, out);
    }
    out.end_object();
  } else if (value.is_array()) {
    out.begin_array();
    for (const JsonView item : value.items()) write_masked(item, secrets, out);
    out.end_array();
  } else if (value.is_string()) {
    out.string(secrets.mask(value.view()));
  } else {
    write_json(out, value);
  }
}

}  // namespace

std::shared_ptr<const std::vector<Secrets::Secret>> Secrets::known() const {
  const std::lock_guard lock(mutex_);
  return known_;
}

void Secrets::add(std::string_view value) {
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  if (value.size() < kShortestGuessedSecret && std::ranges::all_of(value, is_letter)) return;
  const std::lock_guard lock(mutex_);
  if (value.size() < kShortestSecret || std::ranges::find(*known_, value, &Secret::text) != known_->end())
    return;
  const std::string quoted = to_json(value).text();
  auto more = std::make_shared<std::vector<Secret>>(*known_);
  more->push_back({std::string(value), quoted.substr(1, quoted.size() - 2)});
  // Longest first, so that a secret that holds another is masked whole.
  std::ranges::sort(*more, std::greater{}, [](const Secret& secret) { return secret.text.size(); });
  known_ = std::move(more);
}

void Secrets::add_environment(const std::map<std::string, std::string>& environment) {
  constexpr auto kEndings = names("key", "token", "secret", "password", "passwd", "credentials");
  for (const auto& [name, value] : environment) {
    const std::string lower = to_lower(name);
    const bool named = std::ranges::any_of(kEndings, [&](auto ending) { return lower.ends_with(ending); });
    if (named && value.size() >= kShortestGuessedSecret && !value.starts_with('/')) add(value);
    for (const std::string_view password : url_credentials(value)) add(password);
  }
}

std::string Secrets::mask(std::string_view text) const {
  std::string masked(text);
  const auto secrets = known();
  for (const Secret& secret : *secrets) {
    if (holds_text(masked, secret.text)) boost::replace_all(masked, secret.text, kMask);
  }
  return masked;
}

bool Secrets::appear_in(const Json& json) const {
  const auto appears = [&json](const Secret& secret) { return holds_text(json.text(), secret.escaped); };
  return json.text().size() >= kShortestSecret && std::ranges::any_of(*known(), appears);
}

Json Secrets::mask(Json json) const {
  if (!appear_in(json)) return json;
  JsonWriter out;
  write_masked(JsonDoc(json), *this, out);
  return out.take();
}

std::size_t Secrets::settled_bytes(std::string_view text) const {
  std::size_t settled = text.size();
  const auto secrets = known();
  for (const Secret& secret : *secrets) {
    for (std::size_t tail = std::min(text.size(), secret.text.size() - 1); tail > text.size() - settled;
         --tail) {
      if (secret.text.starts_with(text.substr(text.size() - tail))) settled = text.size() - tail;
    }
  }
  return settled;
}

std::string mask_url_credentials(std::string_view text) {
  std::string masked;
  const char* copied = text.begin();
  for (const std::string_view secret : url_credentials(text)) {
    masked.append(copied, secret.begin()).append(kMask);
    copied = secret.end();
  }
  return masked.append(copied, text.end());
}

}  // namespace helix::actors
