#include "clients/http/http.hpp"

#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>

#include "protocol/base/error.hpp"
#include "protocol/base/text.hpp"

namespace helix::clients {

std::string_view HttpResponse::header(std::string_view lower_case_name) const {
  const auto found = headers.find(lower_case_name);
  return found == headers.end() ? std::string_view() : found->second;
}

JsonDoc HttpResponse::json() const {
  const auto parsed = try_result([&] { return JsonDoc::parse(valid_utf8(without_bom(body))); });
  return parsed.ok() ? parsed.value() : JsonDoc();
}

std::string HttpResponse::problem() const {
  if (fault) return fault->message;
  return fmt::format("HTTP {}{}{}", status, trim(body).empty() ? "" : ": ", one_line(body, 300));
}

std::optional<Millis> HttpResponse::retry_after(Time time) const {
  if (const auto wait = parse_duration(std::string(header("retry-after-ms")) + "ms")) return wait;
  const std::string given(header("retry-after"));
  if (const auto wait = parse_duration(given + "s")) return wait;
  const auto date = curl_getdate(given.c_str(), nullptr);
  if (date < 0) return std::nullopt;
  return std::max(Time(std::chrono::seconds(date)) - time, Millis(0));
}

bool is_header_name(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("!#$%&'*+-.^_`|~").find(static_cast<char>(c)) != std::string_view::npos;
  });
}

Headers bearer(std::string_view token) {
  if (trim(token).empty()) return {};
  return {{"Authorization", fmt::format("Bearer {}", trim(token))}};
}

HttpRequest json_post(std::string url, std::string body, Headers headers) {
  headers.emplace("Content-Type", "application/json");
  return {.method = "POST", .url = std::move(url), .headers = std::move(headers), .body = std::move(body)};
}

}  // namespace helix::clients
