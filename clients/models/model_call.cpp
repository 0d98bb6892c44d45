#include "clients/models/model_call.hpp"

#include "clients/models/catalog.hpp"
#include "clients/models/failure.hpp"
#include "clients/models/history.hpp"
#include "protocol/base/text.hpp"

namespace helix::clients {
namespace {

constexpr std::size_t kMaxStreamBytes = 128 << 20;
constexpr std::size_t kMaxReplyTextBytes = 4 << 20;
/// For a provider that does not say what it used. Prose has about four, so this errs towards the budget.
constexpr std::size_t kBytesPerToken = 3;

ToolCall finish_call(const DraftCall& draft, bool was_cut) {
  ToolCall call{draft.id, draft.name};
  const auto arguments =
      attempt([&] { return Json::parse(trim(draft.arguments).empty() ? "{}" : draft.arguments); });
  if (was_cut) {
    call.fault =
        "the call was cut short by the output limit, so it was not run; do the work in smaller calls";
  } else if (!arguments.ok()) {
    call.fault = fmt::format("{}: {}", kNotAnObject, arguments.error().what());
  } else if (arguments.value().is_object()) {
    call.arguments = arguments.value();
  } else if (!arguments.value().is_null()) {
    call.fault = kNotAnObject;
  }
  return call;
}

}  // namespace

ModelCall::ModelCall(std::unique_ptr<ReplyReader> reader, ProviderKind kind, Price price,
                     std::size_t request_bytes, std::function<void(std::string_view)> on_text,
                     std::function<void(ModelOutcome)> done)
    : reader_(std::move(reader)),
      kind_(kind),
      price_(price),
      request_bytes_(request_bytes),
      on_text_(std::move(on_text)),
      done_(std::move(done)) {}

bool ModelCall::take(std::string_view data) {
  if (!done_) return false;
  const std::size_t shown = draft_.text.size();
  if (const auto taken = attempt([&] { read(data); }); !taken.ok()) {
    give_up({ModelFailure::Kind::parse_error,
             fmt::format("the provider's answer is unreadable: {}", taken.error().what()), true});
    return false;
  }
  if (on_text_ && draft_.text.size() > shown) on_text_(std::string_view(draft_.text).substr(shown));
  if (draft_.closed || !draft_.error.is_null()) conclude();
  // Reading on to the end of a finished reply lets its connection be used again.
  return draft_.error.is_null();
}

void ModelCall::read(std::string_view data) {
  stream_bytes_ += data.size();
  if (stream_bytes_ > kMaxStreamBytes || draft_.text.size() > kMaxReplyTextBytes)
    fail(Code::internal, "it has no end");
  if (trim(data).empty()) return;
  if (trim(data) == "[DONE]") {
    draft_.complete = draft_.closed = true;
    return;
  }
  const JsonDoc event = JsonDoc::parse(valid_utf8(data));
  reader_->take(event, draft_);
  if (!event["error"].is_null()) draft_.error = event["error"].json();
}

void ModelCall::end(const HttpResponse& response) {
  if (response.ok() && trim(response.body).starts_with('{')) {
    take(response.body);
  } else if (response.ok()) {
    // A stream under the wrong content type.
    for (const SseEvent& event : SseParser(kMaxStreamBytes).feed(response.body)) take(event.data);
  }
  if (!done_) return;
  if (draft_.complete) return conclude();
  if (!response.ok()) return give_up(failure_of(response, now()));
  if (stream_bytes_ > 0)
    return give_up({ModelFailure::Kind::upstream_error, "the reply broke off before its end", true});
  give_up({ModelFailure::Kind::parse_error, "the answer is not a model's reply: " + response.problem(),
           response.body.empty()});
}

void ModelCall::conclude() {
  if (!draft_.error.is_null()) return give_up(failure_of(JsonDoc(draft_.error)));
  if (draft_.refusal) {
    return give_up({ModelFailure::Kind::refused,
                    fmt::format("the model refused to answer{}{}", draft_.refusal->empty() ? "" : ": ",
                                one_line(*draft_.refusal))});
  }
  ModelReply reply{.text = draft_.text,
                   .native = tag_native(kind_, reader_->native()),
                   .cut_short = draft_.cut_short,
                   .usage = usage()};
  reply.cost_usd = draft_.cost_usd.value_or(cost_of(reply.usage, price_));
  for (const DraftCall& call : draft_.calls) {
    reply.tool_calls.push_back(finish_call(call, draft_.cut_short && &call == &draft_.calls.back()));
  }
  std::exchange(done_, {})(std::move(reply));
}

void ModelCall::give_up(ModelFailure failure) {
  // A provider bills from the moment it starts to answer.
  if (draft_.usage || !draft_.text.empty() || !draft_.calls.empty()) {
    failure.cost_usd = draft_.cost_usd.value_or(cost_of(usage(), price_));
  }
  std::exchange(done_, {})(std::move(failure));
}

Usage ModelCall::usage() const {
  std::size_t written = draft_.text.size();
  for (const DraftCall& call : draft_.calls) written += call.name.size() + call.arguments.size();
  const auto tokens = [](std::size_t bytes) {
    return static_cast<std::int64_t>((bytes + kBytesPerToken - 1) / kBytesPerToken);
  };
  Usage used = draft_.usage.value_or(Usage{.input_tokens = tokens(request_bytes_)});
  if (!draft_.usage || !draft_.complete) used.output_tokens = std::max(used.output_tokens, tokens(written));
  used.fields(
      [](std::string_view /*name*/, std::int64_t& count) { count = std::max<std::int64_t>(count, 0); });
  return used;
}

}  // namespace helix::clients
