#pragma once

#include <tao/pegtl.hpp>

#include <string_view>

// No rule backtracks over an operand or an `Open`, so actions can build the tree on a stack as they go.

namespace tidemark::jobs::grammar {

using namespace tao::pegtl;

struct Blank : star<space> {};

template <class Rule>
struct Token : seq<Rule, Blank> {};

struct NameStart : sor<identifier_first, one<'$', '@'>, utf8::range<0x80, 0x10FFFF>> {};
struct NameRest : sor<NameStart, digit, one<'.'>> {};

template <class Letters>
struct Keyword : seq<Letters, not_at<NameRest>> {};

struct And : Keyword<TAO_PEGTL_ISTRING("and")> {};
struct Or : Keyword<TAO_PEGTL_ISTRING("or")> {};
struct Not : Keyword<TAO_PEGTL_ISTRING("not")> {};
struct In : Keyword<TAO_PEGTL_ISTRING("in")> {};
struct Is : Keyword<TAO_PEGTL_ISTRING("is")> {};
struct Null : Keyword<TAO_PEGTL_ISTRING("null")> {};
struct True : Keyword<TAO_PEGTL_ISTRING("true")> {};
struct False : Keyword<TAO_PEGTL_ISTRING("false")> {};
struct Like : Keyword<sor<TAO_PEGTL_ISTRING("like"), TAO_PEGTL_ISTRING("ilike")>> {};
struct Between : Keyword<TAO_PEGTL_ISTRING("between")> {};
struct Name : seq<not_at<sor<And, Or, Not, In, Is, Like, Between>>, NameStart, star<NameRest>> {};

/// Begins a call named by `Rule`, whose first `Taken` arguments have been read.
template <class Rule, int Taken>
struct Open : seq<Rule> {};

/// Ends the call begun last.
struct Close : success {};

template <class Rule, int Taken, class... Rest>
struct Call : seq<Open<Rule, Taken>, Blank, must<Rest>..., Close> {};

template <char Quote>
struct Quoted : seq<one<Quote>, star<sor<two<Quote>, not_one<Quote>>>, must<one<Quote>>> {};

struct Text : Quoted<'\''> {};
struct QuotedField : Quoted<'"'> {};
struct Field : seq<Name> {};
struct Constant : sor<Null, True, False> {};
struct Number : seq<opt<one<'.'>>, digit, star<sor<seq<one<'e', 'E'>, one<'+', '-'>>, NameRest>>> {};

struct Disjunction;
struct CloseBracket : Token<one<')'>> {};
struct Arguments : seq<list_must<Disjunction, Token<one<','>>>, must<CloseBracket>> {};
struct List : seq<Token<one<'('>>, must<Arguments>> {};
struct FunctionName : seq<Name, at<Blank, one<'('>>> {};
struct Function : Call<FunctionName, 0, Token<one<'('>>, sor<CloseBracket, Arguments>> {};
struct Primary : sor<Call<one<'('>, 0, Disjunction, CloseBracket>,
                     Token<sor<Number, Text, QuotedField, Constant>>, Function, Token<Field>> {};

template <class Operand, class Operator>
struct Chain : seq<Operand, star<Call<Operator, 1, Operand>>> {};

struct Signed : sor<Call<one<'-', '+'>, 0, Signed>, Primary> {};
struct Product : Chain<Signed, one<'*', '/', '%'>> {};
struct Sum : Chain<Product, one<'+', '-'>> {};
struct Joined : Chain<Sum, two<'|'>> {};

struct Comparator : sor<string<'<', '>'>, seq<one<'<', '>', '='>, opt<one<'='>>>, string<'!', '='>> {};
struct Membership
    : sor<Call<In, 1, List>, Call<Like, 1, Joined>, Call<Between, 1, Joined, Token<And>, Joined>> {};
struct NullTest : Call<Null, 1> {};
struct Nullness : sor<Call<Not, 1, NullTest>, NullTest> {};
struct Predicate : seq<Joined, opt<sor<Call<Comparator, 1, Joined>, if_must<Token<Is>, Nullness>,
                                       Call<Not, 1, Membership>, Membership>>> {};

struct Negation : sor<Call<Not, 0, Negation>, Predicate> {};
struct Conjunction : Chain<Negation, And> {};
struct Disjunction : Chain<Conjunction, Or> {};
struct Whole : seq<Blank, must<Disjunction, eof>> {};

/// What to say where a rule that must match does not.
template <class Rule>
inline constexpr std::string_view expected = "expected a value: a field, a number, 'text' or a function";
template <>
inline constexpr std::string_view expected<one<'\''>> =
    "the text lacks its closing '; write '' for a ' inside it";
template <>
inline constexpr std::string_view expected<one<'"'>> = "the field's name lacks its closing \"";
template <>
inline constexpr std::string_view expected<CloseBracket> = "expected an operator or `)`";
template <>
inline constexpr std::string_view expected<List> =
    "expected a list in brackets, as in country in ('DE', 'FR')";
template <>
inline constexpr std::string_view expected<Token<And>> = "expected `and`, as in price between 1 and 9";
template <>
inline constexpr std::string_view expected<Membership> = "expected `in`, `like` or `between` after `not`";
template <>
inline constexpr std::string_view expected<NullTest> =
    "expected `null`; to compare with a value, use = or !=";
template <>
inline constexpr std::string_view expected<Nullness> = expected<NullTest>;
template <>
inline constexpr std::string_view expected<eof> =
    "expected an operator or the end; join conditions with `and` or `or`, and write 'text' and \"odd field\" "
    "in "
    "quotes";

}  // namespace tidemark::jobs::grammar
