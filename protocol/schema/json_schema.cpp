#include "protocol/schema/json_schema.hpp"

// Without this, valijson aborts where it would throw.
#define VALIJSON_USE_EXCEPTIONS 1
#include <valijson/adapters/rapidjson_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include <fmt/format.h>

#include <cmath>
#include <deque>
#include <mutex>

#include "protocol/base/error.hpp"
#include "protocol/base/text.hpp"
#include "protocol/schema/rewriting.hpp"

namespace helix {
namespace {

using AnyValue = valijson::adapters::Adapter;
using RapidValue = valijson::adapters::RapidJsonAdapter;
using ValuePath = std::vector<std::string>;
using Complaints = valijson::ValidationResults;

/// A step is about one subschema applied to one value. Arguments that fill a model's reply take some tens of
/// thousands.
constexpr std::int64_t kMaxSchemaSteps = 500'000;
constexpr std::int64_t kBytesPerSchemaStep = 256;
constexpr std::int64_t kMaxPatternSteps = 5'000'000;
/// Enough for a recursive schema over a value that nests as deep as JSON may.
constexpr int kMaxSchemaDepth = 4 * kMaxJsonDepth;
constexpr std::size_t kMaxComplaints = 4;

struct SchemaParts {
  std::vector<ExtraChecks> extras;
  std::deque<valijson::Schema> parts;
  bool ignores_nulls = false;  ///< among members that are not listed
};

rapidjson::Document rapid_document(const Json& json) {
  rapidjson::Document document;
  document.Parse<rapidjson::kParseFullPrecisionFlag>(json.text().data(), json.text().size());
  return document;
}

bool has_json_type(const AnyValue& value, std::string_view type) {
  if (type == "integer")
    return value.isInteger() || (value.isNumber() && std::fmod(value.asDouble(), 1) == 0);
  return type == "string"    ? value.isString()
         : type == "number"  ? value.isNumber()
         : type == "boolean" ? value.isBool()
         : type == "array"   ? value.isArray()
         : type == "object"  ? value.isObject()
                             : value.isNull();
}

/// Allows for decimals such as 19.99, which no double holds exactly.
bool is_multiple(double number, double step) {
  constexpr double kRelativeError = 1e-15;
  return std::abs(std::remainder(number, step)) <= std::abs(number) * kRelativeError;
}

/// One pass of a value through a schema. It throws when that would take too much.
class SchemaPass {
 public:
  /// So many of the checks that cannot be made are taken to succeed, and the rest to fail.
  SchemaPass(const SchemaParts& schema, std::int64_t benefits) : schema_(schema), benefits_(benefits) {}

  /// valijson passes nothing of its caller's to a constraint.
  static inline thread_local SchemaPass* current = nullptr;

  bool fits(const RapidValue& value, Complaints* complaints) {
    current = this;
    return fits_part(0, 0, value, {}, complaints);
  }

  bool fits_extra(std::size_t index, const AnyValue& value, const ValuePath& path, Complaints* complaints) {
    const ExtraChecks& extra = schema_.extras.at(index);
    spend(extra.steps);
    const auto complain = [&](const std::string& text) {
      if (complaints != nullptr) complaints->pushError(path, text);
      return false;
    };
    const auto has_type = [&](const std::string& type) { return has_json_type(value, type); };
    if (!extra.types.empty() && std::ranges::none_of(extra.types, has_type))
      return complain(fmt::format("must be of type {}", fmt::join(extra.types, " or ")));
    if (!extra.unchecked.empty() && !doubt(extra.unchecked)) return false;
    if ((extra.min_length || extra.max_length) && value.isString()) {
      const auto length =
          std::ranges::count_if(value.asString(), [](char byte) { return (byte & 0xC0) != 0x80; });
      spend(length / kBytesPerSchemaStep);
      if (length < extra.min_length.value_or(0))
        return complain(fmt::format("must have at least {} characters", *extra.min_length));
      if (length > extra.max_length.value_or(length))
        return complain(fmt::format("must have at most {} characters", *extra.max_length));
    }
    if (extra.pattern && value.isString() && !matches(*extra.pattern, value.asString()))
      return complain("must match " + extra.pattern_text);
    if (extra.multiple_of && value.isNumber() && !is_multiple(value.asDouble(), *extra.multiple_of))
      return complain(fmt::format("must be a multiple of {}", *extra.multiple_of));
    if (extra.unique_items && value.isArray()) {
      const auto size = static_cast<std::int64_t>(value.getArraySize());
      spend(size * size / 16);
      if (!fits_part(*extra.unique_items, extra.depth, value, path, nullptr))
        return complain("must not hold the same item twice");
    }
    if (value.isObject() && !members_fit(extra, value, path, complaints)) return false;
    return !extra.reference || fits_part(*extra.reference, extra.depth, value, path, complaints);
  }

  std::optional<std::string> unchecked;

 private:
  void spend(std::int64_t steps) {
    steps_left_ -= steps;
    if (steps_left_ < 0) fail(ErrorKind::internal, "applying it takes too long");
  }

  bool doubt(const std::string& why) {
    if (!unchecked) unchecked = why;
    return benefits_-- > 0;
  }

  bool matches(const Pattern& pattern, std::string_view text) {
    const auto found = pattern.search(text, pattern_steps_left_);
    return found ? *found : doubt("one of its patterns cannot be read, or takes too long to match");
  }

  bool fits_part(std::size_t part, int depth, const AnyValue& value, const ValuePath& path,
                 Complaints* complaints) {
    if (depth_ + depth > kMaxSchemaDepth)
      fail(ErrorKind::internal, "its references go round, or nest too deep");
    // A member's name comes under an adapter of another type.
    const auto* rapid = dynamic_cast<const RapidValue*>(&value);
    const std::string name = rapid == nullptr ? value.asString() : "";
    const rapidjson::Value wrapped(rapidjson::StringRef(name.data(), name.size()));
    const RapidValue target = rapid == nullptr ? RapidValue(wrapped) : *rapid;
    depth_ += depth;
    const bool fitted = valijson::ValidationVisitor<RapidValue>(target, path, true, complaints, no_patterns_)
                            .validateSchema(schema_.parts.at(part));
    depth_ -= depth;
    return fitted;
  }

  bool members_fit(const ExtraChecks& extra, const AnyValue& object, const ValuePath& path,
                   Complaints* complaints) {
    if (extra.patterned_members.empty() && !extra.other_members && !extra.refuses_other_members) return true;
    return object.applyToObject([&](const std::string& name, const AnyValue& member) {
      spend(1 + std::ssize(extra.patterned_members) + std::ssize(extra.listed_members) / 16);
      bool is_known = std::ranges::find(extra.listed_members, name) != extra.listed_members.end();
      if (is_known && extra.patterned_members.empty()) return true;
      ValuePath inner = path;
      inner.push_back('[' + name + ']');
      for (const auto& [pattern, part] : extra.patterned_members) {
        if (!matches(pattern, name)) continue;
        is_known = true;
        if (!fits_part(part, extra.depth, member, inner, complaints)) return false;
      }
      if (is_known || (schema_.ignores_nulls && member.isNull())) return true;
      if (extra.other_members) return fits_part(*extra.other_members, extra.depth, member, inner, complaints);
      if (extra.refuses_other_members && complaints != nullptr) {
        complaints->pushError(inner,
                              extra.listed_members.empty()
                                  ? "is not expected"
                                  : fmt::format("is not one of: {}", fmt::join(extra.listed_members, ", ")));
      }
      return !extra.refuses_other_members;
    });
  }

  const SchemaParts& schema_;
  std::int64_t benefits_;
  std::int64_t steps_left_ = kMaxSchemaSteps;
  std::int64_t pattern_steps_left_ = kMaxPatternSteps;
  int depth_ = 0;
  std::unordered_map<std::string, std::regex> no_patterns_;
};

class ExtraConstraint final : public valijson::constraints::PolyConstraint {
 public:
  explicit ExtraConstraint(std::size_t index) : index_(index) {}

  bool validate(const AnyValue& value, const ValuePath& path, Complaints* complaints) const override {
    return SchemaPass::current->fits_extra(index_, value, path, complaints);
  }

 private:
  Constraint* cloneInto(void* place) const override { return new (place) ExtraConstraint(*this); }
  std::size_t sizeOf() const override { return sizeof(ExtraConstraint); }

  std::size_t index_;
};

class ExtraBuilder final : public valijson::ConstraintBuilder {
 public:
  valijson::constraints::Constraint* make(const AnyValue& index) const override {
    return new ExtraConstraint(static_cast<std::size_t>(index.asInteger()));
  }
};

/// The innermost complaints, without valijson's notes that each enclosing schema failed too.
std::string describe_complaints(const Complaints& complaints) {
  std::vector<std::string> lines;
  for (const auto& [path, description] : complaints) {
    const bool is_echo = description.starts_with("Failed to validate") && !lines.empty();
    std::string place;
    for (const std::string& step : path)
      place += (place.empty() ? "" : ".") + step.substr(1, step.size() - 2);
    const bool is_ours = description.starts_with("must") || description.starts_with("is not");
    const std::string line = one_line(place) +
                             (place.empty() ? ""
                              : is_ours     ? " "
                                            : ": ") +
                             one_line(description, 400);
    if (!is_echo && std::ranges::count(lines, line) == 0) lines.push_back(line);
    if (lines.size() == kMaxComplaints) break;
  }
  return lines.empty() ? "no such value is allowed" : fmt::to_string(fmt::join(lines, "; "));
}

}  // namespace

struct JsonSchema::Compiled : SchemaParts {
  std::optional<std::string> fault;  ///< why none of it can be applied
};

std::shared_ptr<const JsonSchema> JsonSchema::compiled(const Json& schema, Author author) {
  constexpr std::size_t kMaxKeptBytes = 16 << 20;
  static std::mutex mutex;
  static std::map<std::pair<Author, std::string>, std::shared_ptr<const JsonSchema>> kept;
  static std::size_t kept_bytes = 0;
  const std::pair key(author, schema.text());
  std::unique_lock lock(mutex);
  if (const auto found = kept.find(key); found != kept.end()) return found->second;
  lock.unlock();
  auto made = std::make_shared<const JsonSchema>(schema, author);
  lock.lock();
  if (kept_bytes > kMaxKeptBytes) {
    kept.clear();
    kept_bytes = 0;
  }
  kept_bytes += schema.text().size();
  return kept.emplace(key, std::move(made)).first->second;
}

JsonSchema::JsonSchema(const Json& schema, Author author)
    : source_(schema), compiled_(std::make_unique<Compiled>()) {
  compiled_->ignores_nulls = author == Author::helix;
  const auto made = try_result([&] {
    RewrittenSchema rewritten = rewrite_schema(source_, author);
    compiled_->extras = std::move(rewritten.extras);
    valijson::SchemaParser parser(valijson::SchemaParser::kDraft7);
    parser.addConstraintBuilder(std::string(kExtraKeyword), new ExtraBuilder);  // which the parser deletes
    for (const Json& part : rewritten.parts) {
      const rapidjson::Document document = rapid_document(part);
      parser.populateSchema(RapidValue(document), compiled_->parts.emplace_back());
    }
  });
  if (!made.ok()) compiled_->fault = one_line(made.error().what());
}

JsonSchema::~JsonSchema() = default;

std::optional<std::string> JsonSchema::gap() const {
  for (const ExtraChecks& extra : compiled_->extras) {
    std::int64_t steps = kMaxPatternSteps;
    if (!extra.unchecked.empty()) return extra.unchecked;
    if (extra.pattern && !extra.pattern->search("", steps))
      return "its pattern " + extra.pattern_text + " cannot be read";
  }
  return compiled_->fault;
}

std::optional<std::string> JsonSchema::check(const Json& value) const {
  if (compiled_->fault) return compiled_->fault;
  const rapidjson::Document document = rapid_document(value);
  const RapidValue root(document);
  // Under `not` or `oneOf`, it may be a check's failing that lets the value through.
  for (const std::int64_t benefits : {kMaxSchemaSteps, std::int64_t{0}, std::int64_t{1}}) {
    SchemaPass pass(*compiled_, benefits);
    const auto fitted = try_result([&] { return pass.fits(root, nullptr); });
    if (!fitted.ok()) return one_line(fitted.error().what());
    if (fitted.value()) return pass.unchecked;
    if (!pass.unchecked) break;
  }
  Complaints complaints;
  try_result([&] { return SchemaPass(*compiled_, kMaxSchemaSteps).fits(root, &complaints); });
  fail(ErrorKind::invalid_params, "the arguments do not fit the schema: {}", describe_complaints(complaints));
}

}  // namespace helix
