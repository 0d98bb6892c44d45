#include "protocol/schema/rewriting.hpp"

#include <algorithm>

#include "protocol/base/fields.hpp"
#include "protocol/base/text.hpp"
#include "protocol/schema/outline.hpp"

namespace helix {
namespace {

constexpr std::size_t kMaxSubschemas = 50'000;
constexpr auto kTypeNames = names("null", "boolean", "object", "array", "number", "integer", "string");
constexpr auto kCountKeywords =
    names("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties");
constexpr auto kSingleKeywords = names("not", "if", "then", "else", "contains", "propertyNames");
constexpr auto kUnsupportedKeywords = names("$dynamicRef", "$recursiveRef", "minContains", "maxContains");
/// With any of these, `unevaluatedProperties` and `unevaluatedItems` depend on more than their own subschema.
constexpr auto kComposingKeywords =
    names("$ref", "allOf", "anyOf", "oneOf", "if", "dependentSchemas", "dependencies", "contains");

bool is_list_of_names(JsonView value) {
  return value.is_array() && std::ranges::all_of(value.items(), &JsonView::is_string);
}

class SchemaRewriter {
 public:
  SchemaRewriter(JsonView root, JsonSchema::Author author) : root_(root), author_(author) {}

  RewrittenSchema finish() && {
    referenced_["#"] = part_for(root_);
    // A queue, so that no chain of references deepens the stack.
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile
    for (std::size_t part = 0; part < sources_.size(); ++part) {
      Json rewritten =
          sources_[part].exists() ? rewrite(sources_[part], 1) : json_object("uniqueItems", true);
      out_.parts.push_back(std::move(rewritten));
    }
    return std::move(out_);
  }

 private:
  /// One subschema, as it is being rewritten.
  struct Node {
    JsonView in;
    std::map<std::string_view, Json> out;
    ExtraChecks extra;

    /// The keyword's value if it is well formed, and else absent.
    JsonView read(std::string_view keyword, const std::function<bool(JsonView)>& is_well_formed) {
      if (in[keyword].is_null()) return {};
      if (is_well_formed(in[keyword])) return in[keyword];
      extra.unchecked = fmt::format("its {} is not valid JSON Schema", keyword);
      return {};
    }

    /// The first of a keyword and its `unevaluated` form that is given.
    JsonView rest(std::string_view keyword, std::string_view unevaluated) {
      if (!in[keyword].is_null() || in[unevaluated].is_null() || in[unevaluated].boolean())
        return in[keyword];
      if (std::ranges::none_of(kComposingKeywords, [&](auto each) { return in[each].exists(); }))
        return in[unevaluated];
      extra.unchecked = fmt::format("{} is not supported beside other subschemas", unevaluated);
      return {};
    }
  };

  /// An absent view stands for `uniqueItems` alone.
  std::size_t part_for(JsonView schema) {
    sources_.push_back(schema);
    return sources_.size() - 1;
  }

  Json rewrite(JsonView schema, int depth, bool may_be_null = false) {
    if (schema.is_bool()) return schema.json();
    if (++subschemas_ > kMaxSubschemas)
      fail(ErrorKind::invalid_params, "it has over {} parts", kMaxSubschemas);
    Node node{schema, {}, {.depth = depth}};
    if (!schema.is_object()) node.extra.unchecked = "a part of it is not an object";
    for (const std::string_view keyword : kUnsupportedKeywords) {
      if (schema[keyword].exists()) node.extra.unchecked = fmt::format("{} is not supported", keyword);
    }
    rewrite_values(node, may_be_null || schema["nullable"].boolean());
    rewrite_bounds(node);
    rewrite_items(node);
    rewrite_members(node);
    rewrite_composition(node);
    node.out[kExtraKeyword] = to_json(out_.extras.size());
    out_.extras.push_back(std::move(node.extra));
    return to_json(node.out);
  }

  Json rewrite_each(JsonView list, Node& parent) {
    std::vector<Json> rewritten;
    for (const JsonView schema : list.items()) rewritten.push_back(rewrite(schema, parent.extra.depth + 1));
    parent.extra.steps += std::ssize(rewritten);
    return to_json(rewritten);
  }

  static void rewrite_values(Node& node, bool may_be_null) {
    const auto listed = [](JsonView value) { return value.is_array() ? value.items() : std::vector{value}; };
    const JsonView types = node.read("type", [&](JsonView value) {
      return std::ranges::all_of(
          listed(value), [](JsonView type) { return std::ranges::count(kTypeNames, type.view()) > 0; });
    });
    if (types.exists()) {
      for (const JsonView type : listed(types)) node.extra.types.push_back(type.string());
      if (may_be_null) node.extra.types.emplace_back("null");
    }
    if (const JsonView values = node.read("enum", &JsonView::is_array); values.exists()) {
      auto allowed = from_json<std::vector<Json>>(values);
      if (may_be_null) allowed.emplace_back();
      node.out["enum"] = to_json(allowed);
      node.extra.steps += std::ssize(allowed) / 16;
    }
    if (node.in["const"].exists()) node.out["const"] = node.in["const"].json();
    if (const JsonView pattern = node.read("pattern", &JsonView::is_string); pattern.exists()) {
      node.extra.pattern.emplace(pattern.view());
      node.extra.pattern_text = one_line(pattern.view());
    }
  }

  static void rewrite_bounds(Node& node) {
    for (const std::string_view keyword : kCountKeywords) {
      const JsonView count = node.read(keyword, [](JsonView value) { return value.integer(-1) >= 0; });
      if (!count.exists()) continue;
      // valijson stops counting a text at a NUL.
      if (keyword == "minLength") {
        node.extra.min_length = count.integer();
      } else if (keyword == "maxLength") {
        node.extra.max_length = count.integer();
      } else {
        node.out[keyword] = to_json(count.integer());
      }
    }
    for (const auto& [plain, exclusive] :
         {std::pair("minimum", "exclusiveMinimum"), std::pair("maximum", "exclusiveMaximum")}) {
      // In draft 4, the exclusive keyword is a flag on the plain one.
      const JsonView strict =
          node.read(exclusive, [](JsonView value) { return value.is_number() || value.is_bool(); });
      const JsonView bound = node.read(plain, &JsonView::is_number);
      if (bound.exists()) node.out[strict.boolean() ? exclusive : plain] = to_json(bound.number());
      if (strict.is_number()) node.out[exclusive] = to_json(strict.number());
    }
    const JsonView step = node.read("multipleOf", [](JsonView value) { return value.number() > 0; });
    if (step.exists()) node.extra.multiple_of = step.number();
  }

  void rewrite_items(Node& node) {
    const bool is_old_tuple = node.in["items"].is_array();
    const JsonView first = is_old_tuple ? node.in["items"] : node.read("prefixItems", &JsonView::is_array);
    const JsonView rest = node.rest(is_old_tuple ? "additionalItems" : "items", "unevaluatedItems");
    if (first.exists()) node.out["items"] = rewrite_each(first, node);
    if (!rest.is_null())
      node.out[first.exists() ? "additionalItems" : "items"] = rewrite(rest, node.extra.depth + 1);
    if (node.read("uniqueItems", &JsonView::is_bool).boolean()) node.extra.unique_items = part_for({});
  }

  void rewrite_members(Node& node) {
    const bool is_own = author_ == JsonSchema::Author::helix;
    // Draft 3 had a flag of this name, which some servers still write.
    const JsonView required =
        node.read("required", [](JsonView value) { return is_list_of_names(value) || value.is_bool(); });
    std::vector<std::string> needed;
    if (required.is_array()) needed = from_json<std::vector<std::string>>(required);
    std::map<std::string_view, Json> properties;
    const JsonView listed = node.read("properties", &JsonView::is_object);
    for (const auto& [name, schema] : listed.members()) {
      if (schema["required"].boolean()) needed.emplace_back(name);
      const bool may_be_null = is_own && std::ranges::count(needed, name) == 0;
      properties[name] = rewrite(schema, node.extra.depth + 1, may_be_null);
      node.extra.listed_members.emplace_back(name);
    }
    node.extra.steps += std::ssize(properties) + std::ssize(needed);
    if (!properties.empty()) node.out["properties"] = to_json(properties);
    if (!needed.empty()) node.out["required"] = to_json(needed);
    for (const auto& [pattern, schema] : node.read("patternProperties", &JsonView::is_object).members())
      node.extra.patterned_members.emplace_back(Pattern(pattern), part_for(schema));
    const JsonView rest = node.rest("additionalProperties", "unevaluatedProperties");
    node.extra.refuses_other_members = rest.is_null() ? is_own && listed.exists() : !rest.boolean(true);
    if (!rest.is_null() && !rest.is_bool()) node.extra.other_members = part_for(rest);
  }

  void rewrite_composition(Node& node) {
    const int depth = node.extra.depth + 1;
    for (const std::string_view keyword : kSingleKeywords) {
      if (!node.in[keyword].is_null()) node.out[keyword] = rewrite(node.in[keyword], depth);
    }
    for (const char* keyword : {"allOf", "anyOf", "oneOf"}) {
      const JsonView list = node.read(keyword, [](JsonView value) { return !value.items().empty(); });
      if (list.exists()) node.out[keyword] = rewrite_each(list, node);
    }
    std::map<std::string_view, std::vector<Json>> dependent;
    for (const char* keyword : {"dependencies", "dependentRequired", "dependentSchemas"}) {
      for (const auto& [name, need] : node.read(keyword, &JsonView::is_object).members())
        dependent[name].push_back(is_list_of_names(need) ? json_object("required", need)
                                                         : rewrite(need, depth + 1));
    }
    std::map<std::string_view, Json> dependencies;
    for (const auto& [name, needs] : dependent) dependencies[name] = json_object("allOf", needs);
    if (!dependencies.empty()) node.out["dependencies"] = to_json(dependencies);

    const JsonView reference = node.read("$ref", &JsonView::is_string);
    if (!reference.exists()) return;
    if (const JsonView target = resolve_reference(root_, reference.view()); !target.exists()) {
      node.extra.unchecked =
          fmt::format("it refers to {}, which it does not hold", one_line(reference.view()));
    } else {
      if (!referenced_.contains(reference.view())) referenced_[reference.view()] = part_for(target);
      node.extra.reference = referenced_.at(reference.view());
    }
  }

  JsonView root_;
  JsonSchema::Author author_;
  std::vector<JsonView> sources_;  ///< of each part
  std::map<std::string_view, std::size_t> referenced_;
  std::size_t subschemas_ = 0;
  RewrittenSchema out_;
};

}  // namespace

RewrittenSchema rewrite_schema(JsonView schema, JsonSchema::Author author) {
  return SchemaRewriter(schema, author).finish();
}

}  // namespace helix
