#include "clients/etcd/etcd.hpp"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "protocol/base/error.hpp"

namespace helix::clients {
namespace {

/// Short enough for a lease to be renewed through another member when one freezes.
constexpr Millis kLeaseTimeout{500};
constexpr Millis kTransactionTimeout{1000};
constexpr std::string_view kTransactionMethod = "etcdserverpb.KV/Txn";
constexpr std::string_view kStatusMethod = "etcdserverpb.Maintenance/Status";

/// The numbers of the fields in etcd's rpc.proto and kv.proto.
namespace field {
constexpr int kHeader = 1, kMember = 2, kRevision = 3, kRaftTerm = 4;               // of every answer
constexpr int kCompare = 1, kSuccess = 2, kFailure = 3;                             // TxnRequest
constexpr int kTarget = 2, kComparedKey = 3, kComparedCreation = 5, kCreation = 1;  // Compare, and its target
constexpr int kRange = 1, kPut = 2, kDeleteRange = 3;                               // RequestOp, ResponseOp
constexpr int kKey = 1, kEndOrValue = 2, kLease = 3;                                // each of those requests
constexpr int kSucceeded = 2, kResponses = 3;                                       // TxnResponse
constexpr int kRows = 2, kCreated = 2, kValue = 5;                                  // RangeResponse, KeyValue
constexpr int kLeaseId = 2, kLeaseLife = 3;      // the answers about a lease
constexpr int kReadRevision = 4, kKeysOnly = 8;  // RangeRequest
constexpr int kLeader = 4, kRaftIndex = 5;       // StatusResponse
}  // namespace field

std::int64_t number_in(std::string_view message, int number) {
  protozero::pbf_reader reader(message.data(), message.size());
  return reader.next(number) ? reader.get_int64() : 0;
}

std::vector<std::string_view> parts_in(std::string_view message, int number) {
  std::vector<std::string_view> parts;
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next(number);) {
    const auto part = reader.get_view();
    parts.emplace_back(part.data(), part.size());
  }
  return parts;
}

std::string_view part_in(std::string_view message, int number) {
  const auto parts = parts_in(message, number);
  return parts.empty() ? std::string_view() : parts.front();
}

/// A request whose first field is this number.
std::string request_for(std::int64_t number) {
  std::string request;
  protozero::pbf_writer(request).add_int64(1, number);
  return request;
}

void add_operations(protozero::pbf_writer& request, int branch,
                    const std::vector<Etcd::Operation>& operations) {
  using enum Etcd::Operation::Kind;
  for (const auto& [kind, key, end, value, lease, revision] : operations) {
    protozero::pbf_writer choice(request, branch);
    protozero::pbf_writer operation(choice, kind == remove ? field::kDeleteRange
                                            : kind == put  ? field::kPut
                                                           : field::kRange);
    operation.add_bytes(field::kKey, key);
    if (kind == put || !end.empty()) operation.add_bytes(field::kEndOrValue, kind == put ? value : end);
    if (kind == put) operation.add_int64(field::kLease, lease);
    if (kind == find) operation.add_bool(field::kKeysOnly, true);
    if (revision != 0) operation.add_int64(field::kReadRevision, revision);
  }
}

}  // namespace

EtcdClient::EtcdClient(const std::vector<std::string>& urls, const TlsFiles& tls) {
  for (const std::string& url : urls) members_.emplace_back(url, tls);
}

std::string EtcdClient::call_at(std::size_t member, std::string_view method, const std::string& request,
                                Millis timeout) {
  // With this header, a member that is cut off refuses at once.
  auto answer = try_result([&] { return members_[member].call(method, request, timeout, "hasleader"); });
  if (!answer.ok()) {
    const std::string& url = members_[member].url();
    const ErrorKind code = answer.error().kind();
    if (code == ErrorKind::internal) member_.compare_exchange_strong(member, (member + 1) % members_.size());
    fail(code, "etcd: {}: {}", url, answer.error().what());
  }
  term_ = number_in(part_in(answer.value(), field::kHeader), field::kRaftTerm);
  return std::move(answer.value());
}

Etcd::Outcome EtcdClient::transact(const Transaction& transaction) {
  std::string request;
  protozero::pbf_writer writer(request);
  for (const auto& [key, revision] : transaction.if_created) {
    protozero::pbf_writer comparison(writer, field::kCompare);
    comparison.add_enum(field::kTarget, field::kCreation);
    comparison.add_bytes(field::kComparedKey, key);
    comparison.add_int64(field::kComparedCreation, revision);
  }
  add_operations(writer, field::kSuccess, transaction.then);
  add_operations(writer, field::kFailure, transaction.otherwise);

  const std::string answer = call(kTransactionMethod, request, kTransactionTimeout);
  Outcome outcome{number_in(answer, field::kSucceeded) != 0,
                  number_in(part_in(answer, field::kHeader), field::kRevision)};
  for (const std::string_view response : parts_in(answer, field::kResponses)) {
    for (const std::string_view row : parts_in(part_in(response, field::kRange), field::kRows)) {
      outcome.rows.push_back({std::string(part_in(row, field::kKey)),
                              std::string(part_in(row, field::kValue)), number_in(row, field::kCreated)});
    }
  }
  return outcome;
}

void EtcdClient::compact(std::int64_t revision) {
  call("etcdserverpb.KV/Compact", request_for(revision), kTransactionTimeout);
}

std::optional<std::string> EtcdClient::status_of(std::size_t member) {
  auto status = try_result([&] { return call_at(member, kStatusMethod, {}, kLeaseTimeout); });
  if (!status.ok() && status.error().kind() == ErrorKind::authz_denied) return std::nullopt;
  return std::move(status.value());
}

std::optional<std::int64_t> EtcdClient::log_index(const std::string& readable_key) {
  const std::size_t member = member_;
  // A member answers a read only once it has caught up.
  std::string request;
  protozero::pbf_writer writer(request);
  add_operations(writer, field::kSuccess, {{Operation::Kind::find, readable_key}});
  call_at(member, kTransactionMethod, request, kTransactionTimeout);
  const auto status = status_of(member);
  return status ? std::optional(number_in(*status, field::kRaftIndex)) : std::nullopt;
}

std::int64_t EtcdClient::grant_lease(std::chrono::seconds life) {
  return number_in(call("etcdserverpb.Lease/LeaseGrant", request_for(life.count()), kTransactionTimeout),
                   field::kLeaseId);
}

std::chrono::seconds EtcdClient::renew_lease(std::int64_t lease) {
  return std::chrono::seconds(number_in(
      call("etcdserverpb.Lease/LeaseKeepAlive", request_for(lease), kLeaseTimeout), field::kLeaseLife));
}

void EtcdClient::revoke_lease(std::int64_t lease) {
  call("etcdserverpb.Lease/LeaseRevoke", request_for(lease), kLeaseTimeout);
}

std::map<std::string, std::string> EtcdClient::probe() {
  std::map<std::string, std::string> problems;
  for (GrpcChannel& member : members_) {
    const auto status = try_result([&] { member.call(kStatusMethod, {}, kTransactionTimeout); });
    const bool answers = status.ok() || status.error().kind() == ErrorKind::authz_denied;
    problems[member.url()] = answers ? "" : status.error().what();
  }
  return problems;
}

void EtcdClient::seek_leader() {
  if (const std::int64_t term = term_; std::exchange(sought_term_, term) != term)
    members_to_try_ = members_.size();
  if (members_to_try_ == 0) return;
  --members_to_try_;
  const auto status = status_of(member_);
  if (!status ||
      number_in(*status, field::kLeader) == number_in(part_in(*status, field::kHeader), field::kMember)) {
    members_to_try_ = 0;
  } else {
    member_ = (member_ + 1) % members_.size();
  }
}

}  // namespace helix::clients
