#include "clients/http/transfer.hpp"

#include <curl/curl.h>
#include <fcntl.h>

#include <algorithm>

#include "protocol/base/error.hpp"
#include "protocol/base/text.hpp"

namespace helix::clients {
namespace {

constexpr long kConnectTimeoutMs = 30'000;

/// libcurl would let every child process inherit its connections.
int close_on_exec(void* /*data*/, curl_socket_t socket, curlsocktype /*purpose*/) {
  return fcntl(socket, F_SETFD, FD_CLOEXEC) == 0 ? CURL_SOCKOPT_OK : CURL_SOCKOPT_ERROR;
}

int is_cancelled(void* flag, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return *static_cast<const std::atomic<bool>*>(flag) ? 1 : 0;
}

}  // namespace

Transfer::Transfer(Millis idle_timeout) : handle_(curl_easy_init()), idle_timeout_(idle_timeout) {
  static_assert(sizeof(error_) >= CURL_ERROR_SIZE);
  invariant(handle_ != nullptr, "libcurl makes a handle");
}

Transfer::~Transfer() {
  curl_easy_cleanup(handle_);
  for (curl_slist* list : lists_) curl_slist_free_all(list);
}

void Transfer::aim(const std::string& url, const char* protocols, const std::string& ca_file) {
  const auto origin = origin_of(url);
  const auto schemes = split(protocols, ',');
  if (!origin || std::ranges::find(schemes, origin->scheme) == schemes.end()) {
    fail(ErrorKind::invalid_params, "the address is not a well-formed {}:// or {}:// URL", schemes.front(),
         schemes.back());
  }
  host_ = origin->host;
  curl_easy_setopt(handle_, CURLOPT_URL, url.c_str());
  curl_easy_setopt(handle_, CURLOPT_PROTOCOLS_STR, protocols);
  curl_easy_setopt(handle_, CURLOPT_ERRORBUFFER, error_.data());
  curl_easy_setopt(handle_, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle_, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(handle_, CURLOPT_CONNECTTIMEOUT_MS, kConnectTimeoutMs);
  curl_easy_setopt(handle_, CURLOPT_SOCKOPTFUNCTION, close_on_exec);
  // Otherwise dropping a transfer waits for its name lookup, and so does every other transfer.
  curl_easy_setopt(handle_, CURLOPT_QUICK_EXIT, 1L);
  if (origin->is_loopback()) curl_easy_setopt(handle_, CURLOPT_PROXY, "");
  if (!ca_file.empty()) {
    curl_easy_setopt(handle_, CURLOPT_CAINFO, ca_file.c_str());
    curl_easy_setopt(handle_, CURLOPT_CAPATH, nullptr);
  }
}

curl_slist* Transfer::keep_list(const std::vector<std::string>& lines) {
  curl_slist*& list = lists_.emplace_back();
  for (const std::string& line : lines) list = curl_slist_append(list, line.c_str());
  return list;
}

void Transfer::stop_because(TransferFault::Kind kind, std::string why) {
  stopped_ = TransferFault{kind, std::move(why), sent_};
}

int Transfer::perform(const std::atomic<bool>& cancelled) {
  const long idle_seconds = std::chrono::ceil<std::chrono::seconds>(idle_timeout_).count();
  curl_easy_setopt(handle_, CURLOPT_SERVER_RESPONSE_TIMEOUT, idle_seconds);
  curl_easy_setopt(handle_, CURLOPT_LOW_SPEED_TIME, idle_seconds);
  curl_easy_setopt(handle_, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(handle_, CURLOPT_XFERINFOFUNCTION, is_cancelled);
  curl_easy_setopt(handle_, CURLOPT_XFERINFODATA, &cancelled);
  curl_easy_setopt(handle_, CURLOPT_NOPROGRESS, 0L);
  const CURLcode code = curl_easy_perform(handle_);
  curl_easy_setopt(handle_, CURLOPT_NOPROGRESS, 1L);
  return code;
}

void Transfer::complete(int code) {
  using enum TransferFault::Kind;
  if (code == CURLE_OK || satisfied_) return finish(std::nullopt);
  if (stopped_) return finish(TransferFault{stopped_->kind, stopped_->message, sent_});
  const char* why = error_[0] != '\0' ? error_.data() : curl_easy_strerror(static_cast<CURLcode>(code));
  const auto kind = !sent_ ? unreachable : code == CURLE_OPERATION_TIMEDOUT ? timed_out : broken;
  finish(TransferFault{kind, fmt::format("{}: {}", host_, one_line(why)), sent_});
}

void Transfer::time_out() {
  const double seconds = std::chrono::duration<double>(idle_timeout_).count();
  finish(TransferFault{sent_ ? TransferFault::Kind::timed_out : TransferFault::Kind::unreachable,
                       fmt::format("{} was silent for {:g} s", host_, seconds), sent_});
}

void Transfer::refuse(std::string why) {
  finish(TransferFault{TransferFault::Kind::refused, std::move(why), false});
}

}  // namespace helix::clients
