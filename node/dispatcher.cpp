#include "node/dispatcher.hpp"

#include <thread>

namespace helix::node {
namespace {

/// A full page of a list, found through its indexes, is within both.
constexpr std::size_t kShortReadRows = 2000;
constexpr std::size_t kShortReadBytes = 2 << 20;

/// It is no `std::exception`, so that no handler takes it for a failure.
struct ReadIsLong {};

/// Throws `ReadIsLong` once it has shown more than a short read needs.
class ShortReader final : public storage::Reader {
 public:
  explicit ShortReader(const storage::Reader& rows) : rows_(rows) {}

  std::optional<std::string> get(std::string_view key) const override {
    auto value = rows_.get(key);
    count(value ? value->size() : 0);
    return value;
  }

  void scan(const storage::Range& range, const storage::RowVisitor& visit) const override {
    rows_.scan(range, [&](std::string_view key, std::string_view value) {
      count(value.size());
      return visit(key, value);
    });
  }

  std::string blind(std::string_view text) const override { return rows_.blind(text); }

 private:
  void count(std::size_t bytes) const {
    // Getting one record, with the few rows that go with it, is short however large it is.
    if (++rows_read_ > kShortReadRows || (rows_read_ > kPointReads && bytes_read_ > kShortReadBytes))
      throw ReadIsLong();
    bytes_read_ += bytes;
  }

  static constexpr std::size_t kPointReads = 4;

  const storage::Reader& rows_;
  mutable std::size_t rows_read_ = 0;
  mutable std::size_t bytes_read_ = 0;
};

std::size_t threads_for_calls() { return std::max(4U, std::thread::hardware_concurrency()); }

}  // namespace

Dispatcher::Dispatcher(const MethodTable& methods, const storage::Journal& journal, const WallClock& clock,
                       const WorkLane& readers, Workers& workers, Workers& background)
    : methods_(methods),
      journal_(journal),
      clock_(clock),
      readers_(readers),
      long_reads_(background, threads_for_calls()),
      short_calls_(workers, threads_for_calls()) {}

void Dispatcher::call(const MethodRow& method, Request request) {
  if (method.pace == Pace::only_forwards) return handle(method, request, false);
  const std::string key = request.caller.holder();
  if (method.pace == Pace::may_block) return post(readers_, key, method, std::move(request), false);
  // By method too, so that a key's `run.get` does not queue behind the beginnings of its own searches.
  post(short_calls_, fmt::format("{} {}", key, method.name), method, std::move(request), method.only_reads());
}

void Dispatcher::handle(const MethodRow& method, Request& request, bool must_be_short) {
  const auto snapshot = journal_.durable().snapshot();
  const ShortReader limited(snapshot);
  const storage::Reader& whole = snapshot;
  Call call{std::move(request), must_be_short ? limited : whole, clock_.now()};
  try {
    methods_.handle(method, call);
  } catch (const ReadIsLong&) {
    const std::string key = call.caller.holder();
    post(long_reads_, key, method, std::move(static_cast<Request&>(call)), false);
  }
}

void Dispatcher::post(const WorkLane& lane, const std::string& holder, const MethodRow& method,
                      Request request, bool must_be_short) {
  lane.post(holder, [=, this, &method, request = std::move(request)]() mutable {
    handle(method, request, must_be_short);
  });
}

}  // namespace helix::node
