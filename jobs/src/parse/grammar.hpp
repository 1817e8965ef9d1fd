#pragma once

#include <tao/pegtl.hpp>

#include <cctype>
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

// These are keywords only in their places, so fields may have their names.
struct As : Keyword<TAO_PEGTL_ISTRING("as")> {};
struct From : Keyword<TAO_PEGTL_ISTRING("from")> {};
struct When : Keyword<TAO_PEGTL_ISTRING("when")> {};
struct Then : Keyword<TAO_PEGTL_ISTRING("then")> {};
struct Else : Keyword<TAO_PEGTL_ISTRING("else")> {};
struct End : Keyword<TAO_PEGTL_ISTRING("end")> {};

/// Matches nothing, where no space comes before. So `Depth [m]` is no expression, and can be a column's name.
struct Adjacent : success {
  template <class Input>
  static bool match(Input& input) {
    return std::isspace(static_cast<unsigned char>(input.current()[-1])) == 0;
  }
};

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
struct OpenBracket : Token<one<'('>> {};
struct FunctionName : seq<Name, at<Blank, one<'('>>> {};
struct Function : Call<FunctionName, 0, OpenBracket, sor<CloseBracket, Arguments>> {};

/// Stands for its own letters, as text.
template <class Rule>
struct Word : seq<Rule> {};

struct TypeName
    : Token<Word<seq<identifier, opt<Blank, one<'('>, star<sor<digit, space, one<','>>>, one<')'>>>>> {};
struct CastName : seq<sor<TAO_PEGTL_ISTRING("cast"), TAO_PEGTL_ISTRING("try_cast")>, at<Blank, one<'('>>> {};
struct Cast : Call<CastName, 0, OpenBracket, Disjunction, Token<As>, TypeName, CloseBracket> {};

struct TimePart : Token<Word<identifier>> {};
struct ExtractName : seq<TAO_PEGTL_ISTRING("extract"), at<Blank, one<'('>>> {};
struct Extract : Call<ExtractName, 0, OpenBracket, TimePart, Token<From>, Disjunction, CloseBracket> {};

// A `case` always has its `else`, so one with a subject has an even number of arguments.
struct CaseName : seq<Keyword<TAO_PEGTL_ISTRING("case")>, at<Blank, sor<Name, digit, one<'\'', '"', '('>>>> {
};
struct Subject : sor<at<When>, Disjunction> {};
struct Arms : plus<if_must<Token<When>, Disjunction, Token<Then>, Disjunction>> {};
struct NoElse : success {};
struct Case : Call<CaseName, 0, Subject, Arms, sor<if_must<Token<Else>, Disjunction>, NoElse>, Token<End>> {};

struct Primary
    : sor<Call<one<'('>, 0, Disjunction, CloseBracket>, Token<sor<Number, Text, QuotedField, Constant>>, Case,
          Cast, Extract, Function, Token<Field>> {};

struct QuotedMember : Quoted<'"'> {};
struct MemberName : Token<sor<Word<seq<NameStart, star<NameRest>>>, QuotedMember>> {};
struct CloseIndex : Token<one<']'>> {};
struct Suffix : sor<seq<at<one<'[', '.'>>, Adjacent,
                        sor<Call<one<'['>, 1, Disjunction, CloseIndex>, Call<one<'.'>, 1, MemberName>>>,
                    Call<two<':'>, 1, TypeName>> {};
struct Suffixed : seq<Primary, star<Suffix>> {};

template <class Operand, class Operator>
struct Chain : seq<Operand, star<Call<Operator, 1, Operand>>> {};

struct Signed : sor<Call<one<'-', '+'>, 0, Signed>, Suffixed> {};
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
inline constexpr std::string_view expected<CloseIndex> = "expected an operator or `]`";
template <>
inline constexpr std::string_view expected<MemberName> = "expected a member's name, as in items[1].price";
template <>
inline constexpr std::string_view expected<Token<As>> = "expected `as`, as in cast(price as double)";
template <>
inline constexpr std::string_view expected<TypeName> = "expected a type, as in cast(price as double)";
template <>
inline constexpr std::string_view expected<TimePart> = "expected a part, as in extract(hour from _time)";
template <>
inline constexpr std::string_view expected<Token<From>> = "expected `from`, as in extract(hour from _time)";
template <>
inline constexpr std::string_view expected<Arms> =
    "expected `when`, as in case when n > 1 then 'many' else 'one' end";
template <>
inline constexpr std::string_view expected<Token<Then>> = "expected an operator or `then`";
template <>
inline constexpr std::string_view expected<Token<End>> = "expected an operator, `when`, `else` or `end`";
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
    "in quotes";

}  // namespace tidemark::jobs::grammar
