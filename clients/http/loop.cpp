#include "clients/http/loop.hpp"

#include <curl/curl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <atomic>
#include <future>
#include <map>
#include <mutex>
#include <unordered_map>

#include "clients/http/transfer.hpp"
#include "protocol/base/fair_share.hpp"
#include "protocol/base/file.hpp"

namespace helix::clients {

/// libcurl's socket interface over epoll, so that a wake-up costs nothing for the calls that are silent.
/// Only `post`, `next_id` and `canceller` may be called from other threads.
class HttpLoop::Engine : public std::enable_shared_from_this<Engine> {
 public:
  using Clock = Transfer::Clock;
  using Work = std::function<void()>;
  /// Names a timer, or a transfer together with its idle timer.
  using Id = std::uint64_t;

  explicit Engine(std::size_t max_calls) : slots_(max_calls) {
    if (poller_.get() < 0 || doorbell_.get() < 0) fail(ErrorKind::internal, "too many files are open");
    curl_global_init(CURL_GLOBAL_DEFAULT);
    multi_ = curl_multi_init();
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, on_timer);
    curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
    // Connections that are kept for reuse count too, and are closed when a call needs their place.
    curl_multi_setopt(multi_, CURLMOPT_MAX_TOTAL_CONNECTIONS, static_cast<long>(max_calls));
    watch(doorbell_.get(), EPOLLIN | EPOLLET);
  }

  Id next_id() { return ++last_id_; }

  /// The loop is woken for the work only if it would otherwise sleep beyond `latest`.
  void post(Work work, Clock::time_point latest = {}) {
    std::unique_lock lock(mutex_);
    if (closed_) return;
    posted_.push_back(std::move(work));
    if (wakes_at_ <= latest) return;
    wakes_at_ = {};
    lock.unlock();
    eventfd_write(doorbell_.get(), 1);
  }

  Cancel canceller(Id id) {
    return [weak = weak_from_this(), id] {
      if (const auto engine = weak.lock()) engine->post([self = engine.get(), id] { self->drop(id); });
    };
  }

  void schedule(Id id, Clock::time_point due, Work work) {
    unschedule(id);
    due_[id] = due;
    timers_.emplace(std::pair(due, id), std::move(work));
  }

  /// Has `start` called once the transfer has a slot.
  void enqueue(Id id, Transfer& transfer, const std::string& holder, Work start) {
    const auto prepared = try_result([&] { transfer.prepare(); });
    if (!prepared.ok()) return transfer.refuse(prepared.error().what());
    waiting_[id] = std::move(start);
    slots_.push(holder.empty() ? "host " + transfer.host() : holder, id);
  }

  void begin(Id id, const std::shared_ptr<Transfer>& transfer) {
    transfer->note_activity();
    transfers_[id] = transfer;
    ids_[transfer->handle()] = id;
    curl_multi_add_handle(multi_, transfer->handle());
    check_idle(id);
  }

  void begin_apart(Id id, const std::shared_ptr<Transfer>& transfer,
                   const std::shared_ptr<std::atomic<bool>>& cancelled) {
    // Started from the loop's thread, the new one inherits its signal mask.
    const auto started = try_result([&] {
      std::thread([self = shared_from_this(), id, transfer, cancelled] {
        const int code = transfer->perform(*cancelled);
        self->post([engine = self.get(), id, transfer, code] {
          engine->free_slot(id);
          transfer->complete(code);
        });
      }).detach();
    });
    if (started.ok()) return;
    free_slot(id);
    transfer->refuse(started.error().what());
  }

  void stop() { stopping_ = true; }

  void run() {
    // OpenSSL's writes to a closed socket would otherwise end the process.
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);

    std::array<epoll_event, 256> ready{};
    while (!stopping_) {
      const int count = epoll_wait(poller_.get(), ready.data(), ready.size(), plan_sleep_ms());
      for (const Work& work : take_posted()) work();
      for (int i = 0; i < count; ++i) {
        if (ready[i].data.fd != doorbell_.get()) drive(ready[i].data.fd);
      }
      run_timers();
      start_waiting_calls();
    }
    close();
  }

 private:
  static constexpr Id kCurlTimer = 0;

  static int on_socket(CURL* /*easy*/, curl_socket_t socket, int what, void* data, void* /*own*/) {
    auto& self = *static_cast<Engine*>(data);
    epoll_ctl(self.poller_.get(), EPOLL_CTL_DEL, socket, nullptr);
    if (what != CURL_POLL_REMOVE) {
      self.watch(socket, (what & CURL_POLL_IN ? EPOLLIN : 0U) | (what & CURL_POLL_OUT ? EPOLLOUT : 0U));
    }
    return 0;
  }

  static int on_timer(CURLM* /*multi*/, long delay_ms, void* data) {
    auto& self = *static_cast<Engine*>(data);
    self.unschedule(kCurlTimer);
    if (delay_ms >= 0) {
      self.schedule(kCurlTimer, Clock::now() + Millis(delay_ms),
                    [&self] { self.drive(CURL_SOCKET_TIMEOUT); });
    }
    return 0;
  }

  void watch(int socket, std::uint32_t events) {
    epoll_event event{.events = events, .data = {.fd = socket}};
    epoll_ctl(poller_.get(), EPOLL_CTL_ADD, socket, &event);
  }

  int plan_sleep_ms() {
    const std::lock_guard lock(mutex_);
    if (!posted_.empty()) return 0;
    wakes_at_ = timers_.empty() ? Clock::time_point::max() : timers_.begin()->first.first;
    const auto wait = std::chrono::ceil<Millis>(wakes_at_ - Clock::now());
    return static_cast<int>(std::clamp<Millis>(wait, Millis(0), std::chrono::hours(1)).count());
  }

  void drive(curl_socket_t socket) {
    int count = 0;
    curl_multi_socket_action(multi_, socket, 0, &count);
    while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
      const CURLcode code = message->data.result;
      drop(ids_.at(message->easy_handle))->complete(code);
    }
  }

  std::vector<Work> take_posted() {
    const std::lock_guard lock(mutex_);
    wakes_at_ = {};
    return std::exchange(posted_, {});
  }

  void run_timers() {
    const auto time = Clock::now();
    while (!timers_.empty() && timers_.begin()->first.first <= time) {
      const auto timer = timers_.extract(timers_.begin());
      due_.erase(timer.key().second);
      timer.mapped()();
    }
  }

  void start_waiting_calls() {
    while (auto turn = slots_.start()) {
      const Id id = turn->job;
      holders_[id] = std::move(turn->holder);
      const auto call = waiting_.extract(id);
      call ? call.mapped()() : free_slot(id);
    }
  }

  void free_slot(Id id) { slots_.finish(holders_.extract(id).mapped()); }

  void check_idle(Id id) {
    const auto deadline = transfers_.at(id)->idle_deadline();
    if (deadline <= Clock::now()) return drop(id)->time_out();
    schedule(id, deadline, [this, id] { check_idle(id); });
  }

  void unschedule(Id id) {
    if (const auto due = due_.extract(id)) timers_.erase({due.mapped(), id});
  }

  /// Ends a timer or a transfer, and returns the transfer if there was one.
  std::shared_ptr<Transfer> drop(Id id) {
    unschedule(id);
    waiting_.erase(id);
    const auto entry = transfers_.extract(id);
    if (!entry) return nullptr;
    free_slot(id);
    ids_.erase(entry.mapped()->handle());
    curl_multi_remove_handle(multi_, entry.mapped()->handle());
    return entry.mapped();
  }

  void close() {
    {
      const std::lock_guard lock(mutex_);
      closed_ = true;
    }
    take_posted();
    waiting_.clear();
    while (!transfers_.empty()) drop(transfers_.begin()->first);
    curl_multi_cleanup(multi_);
    timers_.clear();
  }

  Descriptor poller_{epoll_create1(EPOLL_CLOEXEC)};
  Descriptor doorbell_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::atomic<Id> last_id_ = kCurlTimer;
  std::mutex mutex_;
  std::vector<Work> posted_;    ///< under `mutex_`
  bool closed_ = false;         ///< under `mutex_`
  Clock::time_point wakes_at_;  ///< under `mutex_`; zero while the loop is awake

  FairQueue<Id> slots_;
  std::unordered_map<Id, Work> waiting_;         ///< what starts each call that has no slot yet
  std::unordered_map<Id, std::string> holders_;  ///< of the calls that have one

  CURLM* multi_ = nullptr;
  std::unordered_map<Id, std::shared_ptr<Transfer>> transfers_;
  std::unordered_map<CURL*, Id> ids_;
  std::map<std::pair<Clock::time_point, Id>, Work> timers_;
  std::unordered_map<Id, Clock::time_point> due_;
  bool stopping_ = false;
};

HttpLoop::HttpLoop(std::size_t max_calls)
    : engine_(std::make_shared<Engine>(max_calls)), thread_([this] { engine_->run(); }) {}

HttpLoop::~HttpLoop() {
  post([this] { engine_->stop(); });
  thread_.join();
}

void HttpLoop::post(std::function<void()> work) { engine_->post(std::move(work)); }

Cancel HttpLoop::after(Millis delay, std::function<void()> work) {
  constexpr Millis kLongestDelay = std::chrono::years(10);  // the clock's nanoseconds must not overflow
  const auto id = engine_->next_id();
  const auto due = Engine::Clock::now() + std::min(delay, kLongestDelay);
  engine_->post(
      [this, id, due, work = std::move(work)]() mutable { engine_->schedule(id, due, std::move(work)); },
      due);
  return engine_->canceller(id);
}

Cancel HttpLoop::start_apart(std::shared_ptr<Transfer> transfer) {
  const auto cancelled = std::make_shared<std::atomic<bool>>();
  const auto id = engine_->next_id();
  post([this, id, transfer = std::move(transfer), cancelled] {
    engine_->enqueue(id, *transfer, {}, [=, this] { engine_->begin_apart(id, transfer, cancelled); });
  });
  return [cancelled, drop = engine_->canceller(id)] {
    *cancelled = true;
    drop();
  };
}

Cancel HttpLoop::send(HttpRequest request, std::function<void(HttpResponse)> done, OnEvent on_event) {
  const auto id = engine_->next_id();
  std::string holder = std::move(request.holder);
  post([this, id, holder = std::move(holder),
        transfer = make_http_transfer(std::move(request), std::move(done), std::move(on_event))] {
    engine_->enqueue(id, *transfer, holder, [=, this] { engine_->begin(id, transfer); });
  });
  return engine_->canceller(id);
}

HttpResponse HttpLoop::fetch(HttpRequest request, OnEvent on_event) {
  const auto answer = std::make_shared<std::promise<HttpResponse>>();
  send(
      std::move(request), [answer](HttpResponse response) { answer->set_value(std::move(response)); },
      std::move(on_event));
  return answer->get_future().get();
}

}  // namespace helix::clients
