#include "storage/chunk.hpp"

#include <fmt/compile.h>

#include <bit>
#include <cstring>

#include "protocol/base/crypto.hpp"

namespace helix::storage {
namespace {

static_assert(std::endian::native == std::endian::little, "the format's numbers are little-endian");

constexpr std::size_t kSaltBytes = 16;
constexpr std::size_t kHashBytes = 32;
constexpr std::size_t kUsualChunkBytes = 2047;
constexpr std::string_view kClose = "}}";

struct ChunkHeader {
  std::uint64_t last_seq;
  std::uint32_t count;
  std::uint32_t epoch;
  std::array<char, kHashBytes> hash;
};

struct EventHeader {
  std::uint32_t wire_bytes;
  std::uint32_t content_at;
  std::uint32_t erased;
};

std::string_view take(std::string_view& rest, std::size_t count) {
  if (rest.size() < count) fail(ErrorKind::internal, "a journal record is cut short");
  const auto taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

template <class Header>
Header take_header(std::string_view& rest) {
  Header header;
  std::memcpy(&header, take(rest, sizeof header).data(), sizeof header);
  return header;
}

std::string_view members_of(const Json& object) {
  return std::string_view(object.text()).substr(1, object.text().size() - 2);
}

std::string_view content_of(const SealedEvent& event) {
  return event.wire.substr(event.content_at, event.wire.size() - event.content_at - kClose.size());
}

std::string digest_of(const SealedEvent& event) {
  return event.erased ? std::string(event.proof) : sha256({event.proof, content_of(event)});
}

/// Adds an event to `bytes` and returns a view of it there.
SealedEvent put_event(std::string& bytes, const auto& append_envelope, std::string_view content,
                      std::string_view proof, bool erased) {
  const std::size_t header_at = bytes.size();
  bytes.append(sizeof(EventHeader), '\0').append(proof);
  const std::size_t wire_at = bytes.size();
  append_envelope();
  const std::size_t content_at = bytes.size() - wire_at;
  if (!content.empty() && bytes.back() != '{') bytes += ',';
  bytes.append(content).append(kClose);
  const EventHeader header{static_cast<std::uint32_t>(bytes.size() - wire_at),
                           static_cast<std::uint32_t>(content_at), erased ? 1U : 0U};
  std::memcpy(&bytes[header_at], &header, sizeof header);
  const std::string_view stored = bytes;
  return {0, stored.substr(wire_at), content_at, erased, stored.substr(wire_at - proof.size(), proof.size())};
}

}  // namespace

Json SealedEvent::envelope() const {
  const std::size_t payload_at = wire.find('{', 1);
  return Json::trusted(std::string(wire.substr(payload_at, content_at - payload_at)) + '}');
}

Json SealedEvent::content() const {
  const std::string_view members = content_of(*this);
  return Json::trusted(fmt::format("{{{}}}", members.substr(members.starts_with(',') ? 1 : 0)));
}

std::string SealedEvent::hash(std::string_view previous) const {
  const std::string digest = digest_of(*this);
  return sha256({previous, wire.substr(0, content_at), digest});
}

ChunkWriter::ChunkWriter(std::string stream, Head head)
    : stream_(std::move(stream)), base_seq_(head.seq), head_(std::move(head)) {
  bytes_.reserve(kUsualChunkBytes);
  bytes_.resize(sizeof(ChunkHeader));
}

Event ChunkWriter::add(const Draft& draft, Time time) {
  const auto append_envelope = [&] {
    bytes_.append(event_head(stream_, ++head_.seq, draft.type, time)).append(members_of(draft.envelope));
  };
  // With room for what usually follows, so that a large event is not moved for it.
  if (const std::size_t size = bytes_.size() + draft.content.text().size(); size > bytes_.capacity())
    bytes_.reserve(size + kUsualChunkBytes);
  const SealedEvent sealed =
      put_event(bytes_, append_envelope, members_of(draft.content), random_bytes(kSaltBytes), false);
  head_.hash = sealed.hash(head_.hash);
  return {head_.seq, sealed.wire, draft.origin};
}

std::string ChunkWriter::finish(std::uint32_t epoch) && {
  ChunkHeader header{head_.seq, static_cast<std::uint32_t>(head_.seq - base_seq_), epoch, {}};
  head_.hash.copy(header.hash.data(), kHashBytes);
  std::memcpy(bytes_.data(), &header, sizeof header);
  return std::move(bytes_);
}

std::string chunk_key(std::string_view stream, std::uint64_t last_seq) {
  return fmt::format(FMT_COMPILE("e/{}/{:010}"), stream, last_seq);
}

Head chunk_head(std::string_view chunk) {
  const auto header = take_header<ChunkHeader>(chunk);
  return {header.last_seq, {header.hash.data(), kHashBytes}};
}

std::vector<SealedEvent> chunk_events(std::string_view chunk) {
  const auto header = take_header<ChunkHeader>(chunk);
  std::vector<SealedEvent> events;
  events.reserve(std::min<std::size_t>(header.count, chunk.size() / sizeof(EventHeader)));
  for (std::uint64_t seq = header.last_seq - header.count + 1; seq <= header.last_seq; ++seq) {
    const auto event = take_header<EventHeader>(chunk);
    const auto proof = take(chunk, event.erased != 0 ? kHashBytes : kSaltBytes);
    const auto wire = take(chunk, event.wire_bytes);
    if (wire.find('{', 1) >= event.content_at || event.content_at + kClose.size() > wire.size())
      fail(ErrorKind::internal, "a journal record holds a malformed event");
    events.push_back({seq, wire, event.content_at, event.erased != 0, proof});
  }
  return events;
}

std::string erase_in_chunk(std::string_view chunk, const std::function<bool(const Event&)>& pick) {
  std::string bytes(chunk.substr(0, sizeof(ChunkHeader)));
  for (const SealedEvent& event : chunk_events(chunk)) {
    const auto envelope = [&] { bytes += event.wire.substr(0, event.content_at); };
    auto content = content_of(event);
    if (content.starts_with(',')) content.remove_prefix(1);
    if (!event.erased && !content.empty() && pick(event.event())) {
      put_event(bytes, envelope, R"("erased":true)", digest_of(event), true);
    } else {
      put_event(bytes, envelope, content, event.proof, event.erased);
    }
  }
  return bytes;
}

}  // namespace helix::storage
