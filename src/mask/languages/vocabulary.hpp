#pragma once

#include <span>

#include "mask/languages/lexicon.hpp"

namespace tl::mask::languages {

/// The bits of `WordRoles`. A word can have several roles, often in different languages.
enum WordRole : WordRoles {
  // Names, in secret_names.cpp.
  kPasswordName = 1U << 0,
  kSecretName = 1U << 1,      ///< An unambiguous name of a key or token.
  kAmbiguousName = 1U << 2,   ///< Also has a non-secret meaning, as "key" does.
  kCodeName = 1U << 3,        ///< A PIN or a verification code.
  kLoginName = 1U << 4,       ///< Introduces a user and a password: "credentials", "sign in".
  kDefaultAccount = 1U << 5,  ///< "admin"
  // Other words, in function_words.cpp.
  kAccountNoun = 1U << 6,       ///< "user"
  kCopula = 1U << 7,            ///< "is", a topic particle, or punctuation such as a colon.
  kRoleMarker = 1U << 8,        ///< "as"
  kChangeVerb = 1U << 9,        ///< "set"
  kTargetMarker = 1U << 10,     ///< "to", which introduces the new value after a `kChangeVerb`.
  kLocative = 1U << 11,         ///< "in"
  kPossessive = 1U << 12,       ///< "of", "for"
  kInstrumental = 1U << 13,     ///< "with"
  kPostposition = 1U << 14,     ///< Makes the preceding word a location or an owner.
  kConjunction = 1U << 15,      ///< "and", or a comma.
  kFiller = 1U << 16,           ///< An article, an adverb or a verb that changes no decision: "the", "now".
  kSecretQualifier = 1U << 17,  ///< Makes a `kAmbiguousName` a secret: "API".
  kMetadataNoun = 1U << 18,     ///< A property of a secret or the code that handles it: "hash", "field".
  kResourceNoun = 1U << 19,     ///< What a secret gives access to: "server".
  kRequestWord = 1U << 20,      ///< "paste", "what", or a question mark.
  kSentenceEnd = 1U << 21,
  kInterrogative = 1U << 22,  ///< "which"
  kPronoun = 1U << 23,        ///< Refers to an earlier name: "it", "the value".
};

inline constexpr WordRoles kAnySecretName = kPasswordName | kSecretName | kAmbiguousName | kCodeName;

/// The names that the scan of keywords.hpp does not report.
std::span<const LexiconRow> get_secret_name_rows();
std::span<const LexiconRow> get_function_word_rows();

/// Contains only `get_secret_name_rows()`.
const Lexicon& get_name_lexicon();
/// Contains the rows of both tables.
const Lexicon& get_full_lexicon();

}  // namespace tl::mask::languages
