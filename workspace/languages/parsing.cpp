/// The one place that calls tree-sitter: a walk over its tree that fills in a `Source`.

#include <tree_sitter/api.h>

#include <memory>

#include "protocol/base/error.hpp"
#include "protocol/base/text.hpp"
#include "workspace/languages/source.hpp"

namespace helix::workspace {
namespace {

constexpr std::size_t kMaxParsedBytes = std::size_t{2} << 20;
/// Recovery from errors can take far longer than reading. The parser reports once in 100 steps, and real code
/// takes under two steps a byte.
constexpr std::size_t kBytesPerReport = 5;
constexpr std::size_t kLeastReports = 1000;
/// Nothing written by hand nests so deeply, and what is done with a statement may cost its depth.
constexpr std::size_t kMaxNesting = 2000;

using SyntaxTree = std::unique_ptr<TSTree, decltype(&ts_tree_delete)>;

/// Null if it takes too many steps.
SyntaxTree syntax_tree(const Language& language, std::string_view text) {
  const std::unique_ptr<TSParser, decltype(&ts_parser_delete)> parser(ts_parser_new(), ts_parser_delete);
  invariant(ts_parser_set_language(parser.get(), language.grammar()), "a grammar fits the pinned runtime");
  const auto read = [](void* payload, std::uint32_t byte, TSPoint /*point*/, std::uint32_t* size) {
    const std::string_view all = *static_cast<std::string_view*>(payload);
    const std::string_view rest = all.substr(std::min<std::size_t>(byte, all.size()));
    *size = static_cast<std::uint32_t>(rest.size());
    return rest.data();
  };
  auto reports_left = static_cast<std::int64_t>(kLeastReports + text.size() / kBytesPerReport);
  const auto gives_up = [](TSParseState* state) { return --*static_cast<std::int64_t*>(state->payload) < 0; };
  return {ts_parser_parse_with_options(parser.get(), nullptr, {&text, read, TSInputEncodingUTF8, nullptr},
                                       {&reports_left, gives_up}),
          ts_tree_delete};
}

TSNode first_field(TSNode node, std::initializer_list<std::string_view> fields) {
  for (const std::string_view name : fields) {
    const TSNode child =
        ts_node_child_by_field_name(node, name.data(), static_cast<std::uint32_t>(name.size()));
    if (!ts_node_is_null(child)) return child;
  }
  return {};
}

/// What a kind of node is to its language.
struct SyntaxRole {
  bool is_known = false;
  std::string_view type;
  bool is_block = false, is_list = false, is_clause = false, is_leader = false, is_string = false,
       is_number = false, is_function = false, is_class = false, is_variable = false, is_pattern = false,
       is_comment = false, is_name = false, binds_all = false, binds_fields = false;
};

class SyntaxWalk {
 public:
  SyntaxWalk(Source& source, TSNode root)
      : source_(source),
        language_(*source.language),
        cursor_(ts_tree_cursor_new(root)),
        roles_(ts_language_symbol_count(language_.grammar()) + 1) {}
  SyntaxWalk(const SyntaxWalk&) = delete;
  SyntaxWalk& operator=(const SyntaxWalk&) = delete;
  ~SyntaxWalk() { ts_tree_cursor_delete(&cursor_); }

  /// False if the tree is too deep.
  bool run() {
    std::vector<Context> path{{.role = &roles_.back()}};
    while (path.size() < kMaxNesting) {
      Context inner = path.back();
      if (visit(ts_tree_cursor_current_node(&cursor_), inner) && ts_tree_cursor_goto_first_child(&cursor_)) {
        path.push_back(inner);
        continue;
      }
      while (!ts_tree_cursor_goto_next_sibling(&cursor_)) {
        if (!ts_tree_cursor_goto_parent(&cursor_)) return true;
        path.pop_back();
      }
    }
    return false;
  }

 private:
  /// What a node passes on to its children.
  struct Context {
    const SyntaxRole* role = nullptr;
    TSNode node{};
    std::size_t statement = kNowhere;
    std::size_t scope = kNowhere;
    bool in_function = false;
    bool in_closure = false;
    bool binds = false;
    bool is_named_value = false;  ///< the node is a variable whose definition stands for its function
  };

  const SyntaxRole& role_of(TSNode node) {
    // Errors have a symbol beyond the grammar's own.
    SyntaxRole& role = roles_[std::min<std::size_t>(ts_node_symbol(node), roles_.size() - 1)];
    if (role.is_known || !ts_node_is_named(node) || ts_node_is_error(node)) return role;
    const std::string_view type = ts_node_type(node);
    const auto is = [&](std::string_view list) { return is_among(type, list); };
    return role = {true,
                   type,
                   is(language_.blocks),
                   is(language_.lists),
                   is(language_.clauses),
                   is(language_.leaders),
                   is(language_.strings),
                   is(language_.numbers),
                   is(language_.functions),
                   is(language_.classes),
                   is(language_.variables),
                   is(language_.patterns),
                   type.ends_with("comment") || type == "line_continuation",
                   type.find("identifier") != std::string_view::npos && type != "qualified_identifier",
                   is(language_.bindings),
                   language_.bindings.find(' ' + std::string(type) + '.') != std::string_view::npos};
  }

  std::string_view bytes_of(TSNode node) const {
    const std::size_t begin = ts_node_start_byte(node);
    return std::string_view(source_.text).substr(begin, ts_node_end_byte(node) - begin);
  }

  /// Says whether to go inside the node.
  bool visit(TSNode node, Context& context) {
    const SyntaxRole& role = role_of(node);
    if (role.is_comment || trim(bytes_of(node)).empty()) return false;
    const Context outer = context;
    context.role = &role;
    context.node = node;
    context.is_named_value = false;
    context.binds = is_bound(outer);

    const bool is_listed = ts_node_is_named(node) && (outer.role->is_block || outer.role->is_list) &&
                           !is_among(field_name(), " value pattern condition type ");
    const bool is_root = ts_node_is_null(outer.node);
    const bool is_bare_branch = outer.role->type == "if_statement" && field_name() == "consequence" &&
                                !role.is_block && role.type != "block";
    if (is_listed || is_bare_branch || role.is_clause || (is_root && ts_node_is_error(node))) {
      const bool is_apart =
          outer.role->is_block && !role.is_clause && !role.is_leader && !ts_node_is_error(node);
      // Only a script runs what stands outside any function.
      const bool runs =
          context.in_function || &language_ == &python_language() || &language_ == &javascript_language();
      begin_statement(node, context, is_apart && runs);
    }
    if (role.is_function || role.is_class || role.is_variable) define(node, outer, context);
    if (!role.is_string && ts_node_child_count(node) > 0) return true;
    add_token(node, context);
    return false;
  }

  std::string_view field_name() const {
    const char* name = ts_tree_cursor_current_field_name(&cursor_);
    return name == nullptr ? "" : name;
  }

  bool is_bound(const Context& outer) const {
    if (outer.role->binds_fields)
      return is_among(std::string(outer.role->type).append(".").append(field_name()), language_.bindings);
    return outer.role->binds_all || (outer.binds && outer.role->is_pattern);
  }

  void begin_statement(TSNode node, Context& context, bool can_be_marked) {
    std::vector<Statement>& all = source_.statements;
    all.push_back({.line = ts_node_start_point(node).row,
                   .begin = ts_node_start_byte(node),
                   .end = ts_node_end_byte(node),
                   .parent = context.statement,
                   .depth = context.statement == kNowhere ? 0 : all[context.statement].depth + 1,
                   .scope = context.scope,
                   .in_closure = context.in_closure,
                   .can_be_marked = can_be_marked});
    context.statement = all.size() - 1;
  }

  /// Goes through `*f(int)`, `Shop::f`, `exports.f` and `Shop<T>`.
  std::string_view defined_name(TSNode node, bool is_class) {
    TSNode name = first_field(node, {"name", "declarator", "left", "key"});
    if (ts_node_is_null(name) && is_class) name = first_field(node, {"type"});
    while (!ts_node_is_null(name) && !role_of(name).is_name)
      name = first_field(name, {"declarator", "name", "property", "type"});
    return ts_node_is_null(name) ? "" : bytes_of(name);
  }

  std::string_view title_before(const Context& outer) {
    if (!outer.role->type.starts_with("argument")) return "";
    const TSNode first = ts_node_named_child(outer.node, 0);
    const std::string_view quoted = role_of(first).is_string ? bytes_of(first) : "";
    return quoted.size() > 2 ? quoted.substr(1, quoted.size() - 2) : "";
  }

  void define(TSNode node, const Context& outer, Context& context) {
    const SyntaxRole& role = *context.role;
    const TSNode value = role.is_variable ? first_field(node, {"value", "right"}) : TSNode{};
    const bool holds_function = !ts_node_is_null(value) && role_of(value).is_function;
    if (role.is_variable && !holds_function && (context.in_function || outer.role->is_variable)) return;
    if (role.is_class && ts_node_is_null(first_field(node, {"body", "type"}))) return;
    context.in_function |= role.is_function;
    if (role.is_function && outer.is_named_value) return;

    std::string_view name = defined_name(node, role.is_class);
    if (name.empty() && role.is_function) name = title_before(outer);
    if (name.empty()) {
      context.in_closure |= role.is_function;
      return;
    }
    source_.definitions.push_back({name, ts_node_start_point(node).row,
                                   source_.line_at(ts_node_end_byte(node) - 1) + 1,
                                   role.is_function || holds_function, role.is_class, context.scope});
    context.scope = source_.definitions.size() - 1;
    context.in_closure = false;
    context.is_named_value = holds_function;
    if (context.statement != kNowhere) claim_statement(context.statement, context.scope);
  }

  /// The decorators and attributes before a statement go with it.
  void claim_statement(std::size_t at, std::size_t definition) {
    std::vector<Statement>& all = source_.statements;
    if (std::exchange(all[at].defines, true)) return;
    all[at].scope = definition;
    for (; at > 0 && !all[at - 1].defines && !all[at - 1].tokens.empty(); --at) {
      const std::string_view start = std::string_view(source_.text).substr(all[at - 1].begin);
      if (!start.starts_with('@') && !start.starts_with("#[")) break;
      all[at - 1].scope = definition;
    }
  }

  void add_token(TSNode node, const Context& context) {
    const SyntaxRole& role = *context.role;
    const std::string_view text = trim(bytes_of(node));
    const bool is_word = std::isalpha(static_cast<unsigned char>(text.front())) != 0;
    const TokenKind kind = role.is_string   ? TokenKind::text
                           : role.is_number ? TokenKind::number
                           : role.is_name   ? TokenKind::name
                           : is_word        ? TokenKind::keyword
                                            : TokenKind::symbol;
    const std::size_t line = source_.line_at(static_cast<std::size_t>(text.data() - source_.text.data()));
    Token token{text, kind, line, line, context.binds && role.is_name};
    if (context.statement != kNowhere) {
      source_.statements[context.statement].tokens.push_back(source_.tokens.size());
      token.statement = source_.statements[context.statement].line;
    }
    source_.tokens.push_back(token);
  }

  Source& source_;
  const Language& language_;
  TSTreeCursor cursor_;
  std::vector<SyntaxRole> roles_;  ///< by symbol, filled in as they are met
};

}  // namespace

bool Source::parse() {
  if (text.size() > kMaxParsedBytes) return false;
  const SyntaxTree tree = syntax_tree(*language, text);
  if (tree && SyntaxWalk(*this, ts_tree_root_node(tree.get())).run()) return true;
  tokens.clear();
  statements.clear();
  definitions.clear();
  return false;
}

}  // namespace helix::workspace
