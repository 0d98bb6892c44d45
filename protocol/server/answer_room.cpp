#include "protocol/server/answer_room.hpp"

namespace helix::server {
namespace {

Error batch_is_full() {
  return make_error(ErrorKind::ceiling_exceeded,
                    "the answers of a batch are limited to {} MiB, so this call was not made; send it again",
                    kMaxBatchAnswerBytes >> 20);
}

}  // namespace

Error too_much_unread(const std::string& key) {
  return make_error(ErrorKind::ceiling_exceeded,
                    "the key \"{}\" has its share of the {} MiB of answers that may wait to be read, so this "
                    "call was not made; send it again",
                    key, kMaxUnreadBytes >> 20);
}

void AnswerRoom::require_room(const Method& method) {
  const std::lock_guard lock(mutex_);
  if (full_) throw Error(*full_);
  // Only answers that could not be refused take a key this far.
  if (!method.only_reads() && unread_.held_by(key_) >= kMaxUnreadBytes) throw too_much_unread(key_);
}

Result<Json> AnswerRoom::admit(const Method& method, Result<Json> answer) {
  if (!answer.ok()) return answer;
  const std::size_t size = answer.value().text().size();
  const std::lock_guard lock(mutex_);
  const std::size_t total = bytes_ + size;
  const std::size_t counted = total - std::min(total, std::max(bytes_, kUncountedBytes));
  if (bytes_ > 0 && total > kMaxBatchAnswerBytes) {
    full_ = batch_is_full();
  } else if (claim_.take(counted)) {
    bytes_ = total;
    return answer;
  } else {
    full_ = too_much_unread(key_);
  }
  if (method.only_reads()) return *full_;
  claim_.take_anyway(counted);
  bytes_ = total;
  return answer;
}

}  // namespace helix::server
