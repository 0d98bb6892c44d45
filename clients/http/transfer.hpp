#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "clients/http/address.hpp"
#include "clients/http/http.hpp"

struct curl_slist;

namespace helix::clients {

/// One libcurl transfer, with what HTTP and SMTP have in common. One thread uses it at a time.
class Transfer {
 public:
  using Clock = std::chrono::steady_clock;

  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  virtual ~Transfer();

  /// libcurl's easy handle.
  void* handle() const { return handle_; }
  /// Sets the handle up. Throws if the transfer must not be tried.
  virtual void prepare() = 0;
  /// Starts the time for which the other side may be silent.
  void note_activity() { last_activity_ = Clock::now(); }
  const std::string& host() const { return host_; }
  /// When the other side will have been silent for too long.
  Clock::time_point idle_deadline() const { return last_activity_ + idle_timeout_; }

  /// Runs a prepared transfer to its end on the calling thread, and returns libcurl's code.
  int perform(const std::atomic<bool>& cancelled);

  /// The loop calls one of these three, once. `code` is libcurl's.
  void complete(int code);
  void time_out();
  void refuse(std::string why);

 protected:
  explicit Transfer(Millis idle_timeout);

  /// Points the handle at a URL whose scheme must be among the comma-separated `protocols`.
  void aim(const std::string& url, const char* protocols, const std::string& ca_file);
  /// A list for libcurl that lasts as long as the transfer.
  curl_slist* keep_list(const std::vector<std::string>& lines);
  /// From here on the other side may act on the request.
  void note_sent() { sent_ = true; }
  /// Says why a callback is about to stop libcurl.
  void stop_because(TransferFault::Kind kind, std::string why);
  /// Says that a callback is about to stop libcurl because it has all it wants.
  void stop_satisfied() { satisfied_ = true; }
  virtual void finish(std::optional<TransferFault> fault) = 0;

 private:
  void* handle_;
  std::vector<curl_slist*> lists_;
  std::array<char, 256> error_{};
  std::string host_;
  Millis idle_timeout_;
  Clock::time_point last_activity_ = Clock::now();
  std::optional<TransferFault> stopped_;
  bool satisfied_ = false;
  bool sent_ = false;
};

std::shared_ptr<Transfer> make_http_transfer(HttpRequest request, std::function<void(HttpResponse)> done,
                                             OnEvent on_event);

}  // namespace helix::clients
