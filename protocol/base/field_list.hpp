#pragma once

/// A record lists its fields once, in the order in which they are written:
///
///     HELIX_FIELDS(ENVELOPE(run_id, tick), REQUIRED(goal), inputs)
///
/// That defines `fields(f)`, which calls `f(name, member, flags)` for each. JSON (fields.hpp), journal events
/// (protocol/event.hpp) and TOML (config/) are visitors over that list.

#include <boost/preprocessor/control/iif.hpp>
#include <boost/preprocessor/punctuation/is_begin_parens.hpp>
#include <boost/preprocessor/seq/enum.hpp>
#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/seq/transform.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>

namespace helix {

using FieldFlags = unsigned;
/// Input without this field is refused. Any other absent or null field keeps its default.
inline constexpr FieldFlags kRequired = 1;
/// In an event, this field survives erasure, so it must never hold a person's or a model's text.
inline constexpr FieldFlags kEnvelope = 2;

}  // namespace helix

#define HELIX_FIELDS(...) \
  void fields(auto&& f) { BOOST_PP_SEQ_FOR_EACH(HELIX_VISIT, , BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__)) }

// What the list may hold beside plain members. Each becomes calls in parentheses, which are made as they are.
#define REQUIRED(...) HELIX_FLAG_ALL(::helix::kRequired, __VA_ARGS__)
#define ENVELOPE(...) HELIX_FLAG_ALL(::helix::kEnvelope, __VA_ARGS__)
#define RENAMED(name, ...) (f(name, __VA_ARGS__))
#define INHERITED(Base) (Base::fields(f))

#define HELIX_FLAG_ALL(flags, ...) \
  BOOST_PP_SEQ_ENUM(BOOST_PP_SEQ_TRANSFORM(HELIX_FLAG, flags, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__)))
#define HELIX_FLAG(step, flags, member) (f(HELIX_NAME(member), member, flags))
#define HELIX_VISIT(step, unused, entry) \
  BOOST_PP_IIF(BOOST_PP_IS_BEGIN_PARENS(entry), entry, (f(HELIX_NAME(entry), entry)));
#define HELIX_NAME(member) #member
