#pragma once

/// One rule for sharing out something scarce, and its two forms: a queue that makes the excess wait, and a
/// quota that refuses it.

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

namespace helix {

/// A holder may have up to four times what it leaves free. So one alone gets four fifths, a second gets four
/// fifths of the rest, and the last of it goes only to one that has nothing.
constexpr bool is_fair_to_take(std::size_t held, std::size_t wanted, std::size_t free) {
  return wanted <= free && (held == 0 || held + wanted <= 4 * (free - wanted));
}

/// Jobs that wait for one of a number of slots. The holder with the fewest running goes first, holders with
/// as many take turns, and each one's jobs start in order. The holder with the empty name is the server
/// itself, which may take any free slot. One thread uses it at a time.
template <class Job>
class FairQueue {
 public:
  struct Started {
    std::string holder;
    Job job;
  };

  explicit FairQueue(std::size_t slots) : free_(slots) {}

  void push(const std::string& holder, Job job) {
    const auto entry = holders_.try_emplace(holder).first;
    entry->second.waiting.push_back(std::move(job));
    if (entry->second.waiting.size() == 1) line_up(entry);
  }

  bool can_start() const { return !line_.empty() && is_fair_to_take(line_.begin()->first.first, 1, free_); }

  /// Gives the next job a slot, if one may have it. Call `finish` when the job has ended.
  std::optional<Started> start() {
    if (!can_start()) return std::nullopt;
    const auto entry = line_.extract(line_.begin()).mapped();
    Started started{entry->first, std::move(entry->second.waiting.front())};
    entry->second.waiting.pop_front();
    --free_;
    ++entry->second.running;
    if (!entry->second.waiting.empty()) line_up(entry);
    return started;
  }

  void finish(const std::string& holder) {
    const auto entry = holders_.find(holder);
    Holder& own = entry->second;
    line_.erase(own.place);
    ++free_;
    --own.running;
    if (!own.waiting.empty()) return line_up(entry);
    if (own.running == 0) holders_.erase(entry);
  }

  /// Nothing waits or runs.
  bool is_idle() const { return holders_.empty(); }

 private:
  /// How many jobs it has running, and when it joined the line.
  using Place = std::pair<std::size_t, std::uint64_t>;
  struct Holder {
    std::deque<Job> waiting;
    std::size_t running = 0;
    Place place;
  };
  using Entry = typename std::map<std::string, Holder>::iterator;

  void line_up(Entry entry) {
    entry->second.place = {entry->first.empty() ? 0 : entry->second.running, ++turns_};
    line_.emplace(entry->second.place, entry);
  }

  std::size_t free_;
  std::map<std::string, Holder> holders_;
  std::map<Place, Entry> line_;  ///< the holders that have jobs waiting
  std::uint64_t turns_ = 0;
};

/// An amount, such as of bytes, of which holders claim parts. Any thread may call, and copies share it.
class Quota {
 private:
  struct State;

 public:
  /// What one use has taken. It is given back when the claim is destroyed, which may be after the quota.
  class Claim {
   public:
    Claim(const Quota& quota, std::string holder) : state_(quota.state_), holder_(std::move(holder)) {}
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim();

    /// False, with nothing taken, if that is more than the holder's share.
    bool take(std::size_t amount) { return add(amount, false); }
    /// For what is already in use and cannot be refused.
    void take_anyway(std::size_t amount) { add(amount, true); }

   private:
    bool add(std::size_t amount, bool anyway);

    const std::shared_ptr<State> state_;
    const std::string holder_;
    std::size_t amount_ = 0;
  };

  explicit Quota(std::size_t capacity);

  /// Null if that is more than the holder's share.
  std::shared_ptr<Claim> claim(const std::string& holder, std::size_t amount = 1) const;
  std::size_t held_by(const std::string& holder) const;

 private:
  std::shared_ptr<State> state_;
};

/// A `FairQueue` for threads that can wait. Any thread may call.
class FairSlots {
 public:
  explicit FairSlots(std::size_t slots) : queue_(slots) {}

  /// Waits for a slot, which is held until the token is dropped. Null on a stop.
  std::shared_ptr<void> take(const std::string& holder, const std::stop_token& stop);

 private:
  enum class Turn { awaited, given, abandoned };

  void give_turns();

  std::mutex mutex_;
  std::condition_variable_any changed_;
  FairQueue<std::shared_ptr<Turn>> queue_;
};

}  // namespace helix
