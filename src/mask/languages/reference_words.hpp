#pragma once

#include "mask/languages/lexicon.hpp"

namespace tl::mask::languages {

/// The bits of `WordRoles` in `get_reference_lexicon()`.
enum ReferenceRole : WordRoles {
  kIdNoun = 1U << 0,          ///< Names an id: "commit", "checksum".
  kEntityNoun = 1U << 1,      ///< Names something that has an id, and can also be a verb: "request", "run".
  kActivityNoun = 1U << 2,    ///< Makes a secret's name a modifier: "password reset".
  kCommitWord = 1U << 3,      ///< Is typical of a commit's subject: "fix", "revert".
  kHandlingVerb = 1U << 4,    ///< What code does with a secret: "validates", "passed".
  kAgentMarker = 1U << 5,     ///< "by"
  kReferralWord = 1U << 6,    ///< Takes a person, a location or a time: "ask", "see", "after".
  kRelativeMarker = 1U << 7,  ///< Attaches a phrase to the preceding noun: "that".
  kLifecycleVerb = 1U << 8,   ///< What happens to a stored object: "deleted", "found".
  kValueNoun = 1U << 9,       ///< Stands for the secret itself: "the value of the token".
};

/// Is separate from `get_full_lexicon()`, whose rules treat these words as unknown nouns and verbs.
const Lexicon& get_reference_lexicon();

}  // namespace tl::mask::languages
