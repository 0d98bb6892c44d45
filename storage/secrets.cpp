#include "storage/secrets.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <set>

#include "protocol/base/fields.hpp"
#include "protocol/base/text.hpp"

namespace helix::storage {
namespace {

constexpr std::size_t kShortestSecret = 8;
constexpr std::size_t kShortestGuessedSecret = 12;
/// The shape of `new_token`.
constexpr std::string_view kTokenPrefix = "hlx_";
constexpr std::size_t kTokenBytes = kTokenPrefix.size() + 43;

bool holds_text(std::string_view text, std::string_view part) {
  return memmem(text.data(), text.size(), part.data(), part.size()) != nullptr;
}

/// Whether what stands before an `@` is really a host, and the `@` part of a query or of the text that
/// follows, as in `https://example.com,pat@example.com`.
bool runs_past_host(std::string_view login) {
  constexpr std::size_t kLongestPort = 5;
  const auto mark = login.find_first_of("?#,;|()[]`");
  const auto colon = login.find(':');
  if (mark == std::string_view::npos) return false;
  if (mark < colon) return true;
  // A password may hold such marks too.
  const auto port = login.substr(colon + 1, mark - colon - 1);
  const auto host = login.substr(0, colon);
  return !port.empty() && port.size() <= kLongestPort &&
         port.find_first_not_of("0123456789") == std::string_view::npos &&
         (host == "localhost" || host.find('.') != std::string_view::npos);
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
    if (runs_past_host(user)) continue;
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

bool is_credential_name(std::string_view name) {
  constexpr auto kEndings = names("key", "token", "secret", "password", "passwd", "credentials");
  return std::ranges::any_of(kEndings,
                             [lower = to_lower(name)](auto ending) { return lower.ends_with(ending); });
}

/// The credentials of a text that is known to be one URL, in their order.
std::vector<std::string_view> secrets_of_url(std::string_view url) {
  std::vector<std::string_view> found;
  const auto scheme = url.find("://");
  if (scheme == std::string_view::npos) return found;
  url.remove_prefix(scheme + 3);
  const auto authority = url.substr(0, url.find_first_of("/?#"));
  if (const auto at = authority.rfind('@'); at != std::string_view::npos) {
    const auto login = authority.substr(0, at);
    const auto password = login.substr(login.find(':') + 1);
    found.push_back(password.empty() ? login.substr(0, login.find(':')) : password);
  }
  const auto query = url.find('?');
  for (const std::string_view pair :
       split(query == std::string_view::npos ? "" : url.substr(query + 1), '&')) {
    const auto name = pair.substr(0, pair.find('='));
    if (name != pair && (is_credential_name(name) || name == "sig" || name == "auth"))
      found.push_back(pair.substr(name.size() + 1));
  }
  std::erase(found, "");
  return found;
}

bool is_token_letter(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; }

/// Helix's own tokens. One in the middle of a longer run of such letters is a chance part of encoded bytes.
std::vector<std::string_view> tokens_in(std::string_view text) {
  constexpr std::size_t kMostAdjoining = 2;
  std::vector<std::string_view> found;
  if (!holds_text(text, kTokenPrefix)) return found;
  for (auto at = text.find(kTokenPrefix); at != std::string_view::npos;
       at = text.find(kTokenPrefix, at + 1)) {
    const auto token = text.substr(at, kTokenBytes);
    if (token.size() < kTokenBytes || !std::ranges::all_of(token, is_token_letter)) continue;
    // What adjoins it may be the letter of a JSON escape, or the marks of Markdown.
    const auto goes_on = [](std::string_view side) {
      return side.size() > kMostAdjoining && std::ranges::all_of(side, is_token_letter);
    };
    const std::size_t before = std::min(at, kMostAdjoining + 1);
    if (goes_on(text.substr(at - before, before)) &&
        goes_on(text.substr(at + kTokenBytes, kMostAdjoining + 1)))
      continue;
    found.push_back(token);
    at += kTokenBytes - 1;
  }
  return found;
}

/// `parts` point into `text`, in order.
std::string with_masks(std::string_view text, const std::vector<std::string_view>& parts) {
  std::string masked;
  const char* copied = text.begin();
  for (const std::string_view part : parts) {
    masked.append(copied, part.begin()).append(kMask);
    copied = part.end();
  }
  return masked.append(copied, text.end());
}

void write_masked(JsonView value, const auto& mask, JsonWriter& out) {
  if (value.is_object()) {
    out.begin_object();
    std::set<std::string> written;
    for (const auto& [name, member] : value.members()) {
      std::string masked = mask(name);
      // Two names may have become one.
      if (written.contains(masked)) masked += fmt::format(" {}", written.size());
      while (!written.insert(masked).second) masked += '\'';
      out.key(masked);
      write_masked(member, mask, out);
    }
    out.end_object();
  } else if (value.is_array()) {
    out.begin_array();
    for (const JsonView item : value.items()) write_masked(item, mask, out);
    out.end_array();
  } else if (value.is_string()) {
    out.string(mask(value.view()));
  } else {
    write_json(out, value);
  }
}

Json masked_json(const Json& json, const auto& mask) {
  JsonWriter out;
  write_masked(JsonDoc(json), mask, out);
  return out.take();
}

}  // namespace

void Secrets::for_each(std::string_view tree, const auto& visit) const {
  std::array<List, 2> lists;
  {
    const std::lock_guard lock(mutex_);
    if (const auto own = known_.find(tree); own != known_.end() && !tree.empty()) lists[0] = own->second;
    if (!known_.empty() && known_.begin()->first.empty()) lists[1] = known_.begin()->second;
  }
  for (const List& list : lists) {
    if (list) std::ranges::for_each(*list, visit);
  }
}

void Secrets::add(std::string_view value, std::string_view tree) {
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  if (value.size() < kShortestSecret) return;
  if (value.size() < kShortestGuessedSecret && std::ranges::all_of(value, is_letter)) return;
  const std::lock_guard lock(mutex_);
  List& list = known_[std::string(tree)];
  if (list && std::ranges::find(*list, value, &Secret::text) != list->end()) return;
  const std::string quoted = to_json(value).text();
  auto more = std::make_shared<std::vector<Secret>>(list ? *list : std::vector<Secret>());
  more->push_back({std::string(value), quoted.substr(1, quoted.size() - 2)});
  // Longest first, so that a secret that holds another is masked whole.
  std::ranges::sort(*more, std::greater{}, [](const Secret& secret) { return secret.text.size(); });
  list = std::move(more);
}

void Secrets::add_environment(const std::map<std::string, std::string>& environment) {
  for (const auto& [name, value] : environment) {
    if (is_credential_name(name) && value.size() >= kShortestGuessedSecret && !value.starts_with('/'))
      add(value);
    for (const std::string_view password : url_credentials(value)) add(password);
  }
}

void Secrets::add_url(std::string_view url, std::string_view tree) {
  for (const std::string_view secret : secrets_of_url(url)) add(secret, tree);
}

std::string Secrets::mask(std::string_view text, std::string_view tree) const {
  std::string masked = with_masks(text, tokens_in(text));
  for_each(tree, [&masked](const Secret& secret) {
    if (holds_text(masked, secret.text)) boost::replace_all(masked, secret.text, kMask);
  });
  return masked;
}

bool Secrets::appear_in(const Json& json, std::string_view tree) const {
  if (json.text().size() < kShortestSecret) return false;
  bool found = !tokens_in(json.text()).empty();
  for_each(tree, [&](const Secret& secret) { found = found || holds_text(json.text(), secret.escaped); });
  return found;
}

Json Secrets::mask(Json json, std::string_view tree) const {
  if (!appear_in(json, tree)) return json;
  return masked_json(json, [&](std::string_view text) { return mask(text, tree); });
}

Json Secrets::mask_with_urls(Json json, std::string_view tree) const {
  if (url_credentials(json.text()).empty()) return mask(std::move(json), tree);
  return masked_json(json, [&](std::string_view text) { return mask_url_credentials(mask(text, tree)); });
}

std::size_t Secrets::settled_bytes(std::string_view text, std::string_view tree) const {
  std::size_t held = 0;
  const auto hold = [&](std::size_t whole, const auto& may_begin) {
    for (std::size_t tail = std::min(text.size(), whole - 1); tail > held; --tail) {
      if (may_begin(text.substr(text.size() - tail))) held = tail;
    }
  };
  hold(kTokenBytes, [](std::string_view tail) {
    return kTokenPrefix.starts_with(tail.substr(0, kTokenPrefix.size())) &&
           std::ranges::all_of(tail, is_token_letter);
  });
  for_each(tree, [&](const Secret& secret) {
    hold(secret.text.size(), [&](std::string_view tail) { return secret.text.starts_with(tail); });
  });
  return text.size() - held;
}

std::string mask_url_credentials(std::string_view text) { return with_masks(text, url_credentials(text)); }

std::string masked_url(std::string_view url) { return with_masks(url, secrets_of_url(url)); }

}  // namespace helix::storage
