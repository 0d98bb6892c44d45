#include <curl/curl.h>
#include <netdb.h>

#include <algorithm>

#include "clients/http/transfer.hpp"
#include "protocol/base/error.hpp"
#include "protocol/base/text.hpp"

namespace helix::clients {
namespace {

constexpr long kMaxRedirects = 8;
constexpr std::size_t kMaxHeaderBytes = 256 << 10;

std::string header_line(const std::string& name, const std::string& value) {
  const auto breaks_value = [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7F; };
  if (!is_header_name(name) || std::ranges::any_of(value, breaks_value)) {
    fail(ErrorKind::invalid_params, "the header \"{}\" holds a character that a header cannot",
         one_line(name, 60));
  }
  // To libcurl, a colon with nothing after it removes a header.
  return trim(value).empty() ? name + ";" : name + ": " + value;
}

class HttpTransfer final : public Transfer {
 public:
  HttpTransfer(HttpRequest request, std::function<void(HttpResponse)> done, OnEvent on_event)
      : Transfer(request.idle_timeout),
        request_(std::move(request)),
        done_(std::move(done)),
        on_event_(std::move(on_event)),
        events_(request_.max_body_bytes) {}

  void prepare() override {
    aim(request_.url, "http,https", request_.ca_file);
    if (!request_.certificate_file.empty()) {
      curl_easy_setopt(handle(), CURLOPT_SSLCERT, request_.certificate_file.c_str());
      curl_easy_setopt(handle(), CURLOPT_SSLKEY, request_.key_file.c_str());
    }
    std::vector<std::string> lines{"Expect:"};
    for (const auto& [name, value] : request_.headers) lines.push_back(header_line(name, value));
    curl_easy_setopt(handle(), CURLOPT_HTTPHEADER, keep_list(lines));
    // Over HTTP/2, libcurl 7.88 can sit on the end of a long answer that it has already received.
    curl_easy_setopt(handle(), CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(handle(), CURLOPT_USERAGENT, "helix/" HELIX_VERSION);
    curl_easy_setopt(handle(), CURLOPT_ACCEPT_ENCODING, "");
    if (request_.method == "POST" || !request_.body.empty()) {
      curl_easy_setopt(handle(), CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
      curl_easy_setopt(handle(), CURLOPT_POSTFIELDS, request_.body.data());
    }
    curl_easy_setopt(handle(), CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    curl_easy_setopt(handle(), CURLOPT_TIMEOUT_MS,
                     static_cast<long>(request_.timeout.value_or(Millis()).count()));
    curl_easy_setopt(handle(), CURLOPT_FOLLOWLOCATION, static_cast<long>(request_.follow_redirects));
    curl_easy_setopt(handle(), CURLOPT_MAXREDIRS, kMaxRedirects);
    curl_easy_setopt(handle(), CURLOPT_FRESH_CONNECT, static_cast<long>(request_.fresh_connection));
    curl_easy_setopt(handle(), CURLOPT_PREREQFUNCTION, on_connected);
    curl_easy_setopt(handle(), CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(handle(), CURLOPT_WRITEFUNCTION, on_body);
    for (const auto data :
         {CURLOPT_PREREQDATA, CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_OPENSOCKETDATA}) {
      curl_easy_setopt(handle(), data, this);
    }
    if (request_.public_only) {
      // A proxy would look the name up itself, out of our sight.
      curl_easy_setopt(handle(), CURLOPT_PROXY, "");
      curl_easy_setopt(handle(), CURLOPT_OPENSOCKETFUNCTION, on_open_socket);
    }
  }

 private:
  std::string current_url() const {
    const char* url = nullptr;
    curl_easy_getinfo(handle(), CURLINFO_EFFECTIVE_URL, &url);
    return url == nullptr ? request_.url : url;
  }

  bool may_reach(const std::string& address) {
    if (!request_.public_only || is_public_address(address)) return true;
    const auto origin = origin_of(current_url());
    const auto is_exempt = [&](const std::string& url) { return origin && origin_of(url) == origin; };
    if (std::ranges::any_of(request_.exempt_urls, is_exempt)) return true;
    stop_because(TransferFault::Kind::refused,
                 fmt::format("{} is not a public address", origin ? origin->host : address));
    return false;
  }

  static curl_socket_t on_open_socket(void* self, curlsocktype /*purpose*/, curl_sockaddr* target) {
    std::array<char, NI_MAXHOST> address{};
    getnameinfo(&target->addr, target->addrlen, address.data(), address.size(), nullptr, 0, NI_NUMERICHOST);
    if (!static_cast<HttpTransfer*>(self)->may_reach(address.data())) return CURL_SOCKET_BAD;
    return socket(target->family, target->socktype | SOCK_CLOEXEC, target->protocol);
  }

  /// Checks again, because a connection that another call opened is reused without a new socket.
  static int on_connected(void* data, char* address, char* /*local*/, int /*port*/, int /*local_port*/) {
    auto& self = *static_cast<HttpTransfer*>(data);
    if (!self.may_reach(address)) return CURL_PREREQFUNC_ABORT;
    self.note_sent();
    self.note_activity();
    return CURL_PREREQFUNC_OK;
  }

  static std::size_t on_header(char* bytes, std::size_t /*one*/, std::size_t size, void* self) {
    return static_cast<HttpTransfer*>(self)->take_header({bytes, size}) ? size : CURL_WRITEFUNC_ERROR;
  }

  static std::size_t on_body(char* bytes, std::size_t /*one*/, std::size_t size, void* data) {
    auto& self = *static_cast<HttpTransfer*>(data);
    const auto more = try_result([&] { return self.take_body({bytes, size}); });
    if (!more.ok()) self.stop_because(TransferFault::Kind::broken, more.error().what());
    return more.ok() && more.value() ? size : CURL_WRITEFUNC_ERROR;
  }

  bool take_header(std::string_view line) {
    note_activity();
    header_bytes_ += line.size();
    if (header_bytes_ > kMaxHeaderBytes) {
      stop_because(TransferFault::Kind::broken, "the answer's headers have no end");
      return false;
    }
    if (line.starts_with("HTTP/")) {
      long status = 0;
      curl_easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &status);
      response_ = {.status = static_cast<int>(status)};
    } else if (const auto colon = line.find(':'); colon != std::string_view::npos) {
      response_.headers[to_lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
    }
    return true;
  }

  bool take_body(std::string_view bytes) {
    note_activity();
    if (on_event_ && response_.ok() && response_.header("content-type").starts_with("text/event-stream")) {
      if (std::ranges::all_of(events_.feed(bytes), std::ref(on_event_))) return true;
      stop_satisfied();
      return false;
    }
    if (request_.sink && response_.ok()) {
      request_.sink(bytes);
      return true;
    }
    const std::size_t room = request_.max_body_bytes - response_.body.size();
    response_.body.append(bytes.substr(0, room));
    if (bytes.size() <= room) return true;
    stop_because(TransferFault::Kind::too_large,
                 fmt::format("the answer is larger than {} bytes", request_.max_body_bytes));
    return false;
  }

  void finish(std::optional<TransferFault> fault) override {
    response_.fault = std::move(fault);
    response_.url = current_url();
    done_(std::move(response_));
  }

  HttpRequest request_;
  std::function<void(HttpResponse)> done_;
  OnEvent on_event_;
  SseParser events_;
  HttpResponse response_;
  std::size_t header_bytes_ = 0;
};

}  // namespace

std::shared_ptr<Transfer> make_http_transfer(HttpRequest request, std::function<void(HttpResponse)> done,
                                             OnEvent on_event) {
  return std::make_shared<HttpTransfer>(std::move(request), std::move(done), std::move(on_event));
}

}  // namespace helix::clients
