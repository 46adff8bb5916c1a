#pragma once

#include <array>
#include <string_view>

namespace tl::mask {

enum class KeywordCategory {
  password,
  short_password,  ///< An abbreviation that also has other meanings: `pass`, `pwd`.
  passphrase,      ///< `mnemonic`, or `phrase` with a qualifier: `recovery phrase`.
  secret,
  key_or_token,
  opaque,           ///< The value is secret only if it has the form of a generated key.
  query_parameter,  ///< Like `opaque`, but only as a URL query or authorization parameter.
  session,
  auth,
  authorization,
  bearer,
  login,
  cookie,
  identified,
  positional_arguments,  ///< Ends the name of a call or command that can take a positional password.
};

struct Keyword {
  std::string_view word;
  KeywordCategory category;
};

/// The scan reports each word that ends in one of these keywords. Keep them sorted by length: adjacent
/// entries share a SIMD filter group, and the last match must be the longest.
inline constexpr auto kKeywords = std::to_array<Keyword>({
    {"pw", KeywordCategory::short_password},
    {"key", KeywordCategory::key_or_token},
    {"pwd", KeywordCategory::short_password},
    {"psk", KeywordCategory::short_password},
    {"pin", KeywordCategory::short_password},
    {"jwt", KeywordCategory::opaque},
    {"pat", KeywordCategory::opaque},
    {"sig", KeywordCategory::query_parameter},
    {"pass", KeywordCategory::short_password},
    {"keys", KeywordCategory::opaque},
    {"salt", KeywordCategory::opaque},
    {"auth", KeywordCategory::auth},
    {"hmac", KeywordCategory::query_parameter},
    {"user", KeywordCategory::positional_arguments},
    {"token", KeywordCategory::key_or_token},
    {"creds", KeywordCategory::auth},
    {"login", KeywordCategory::login},
    {"passwd", KeywordCategory::password},
    {"secret", KeywordCategory::secret},
    {"phrase", KeywordCategory::passphrase},
    {"tokens", KeywordCategory::opaque},
    {"pepper", KeywordCategory::opaque},
    {"bearer", KeywordCategory::bearer},
    {"cookie", KeywordCategory::cookie},
    {"sessid", KeywordCategory::session},
    {"secrets", KeywordCategory::opaque},
    {"cookies", KeywordCategory::cookie},
    {"connect", KeywordCategory::positional_arguments},
    {"password", KeywordCategory::password},
    {"passwort", KeywordCategory::password},
    {"passcode", KeywordCategory::password},
    {"mnemonic", KeywordCategory::passphrase},
    {"passwords", KeywordCategory::opaque},
    {"signature", KeywordCategory::query_parameter},
    {"sessionid", KeywordCategory::session},
    {"passphrase", KeywordCategory::password},
    {"credential", KeywordCategory::auth},
    {"identified", KeywordCategory::identified},
    {"connection", KeywordCategory::positional_arguments},
    {"credentials", KeywordCategory::auth},
    {"authorization", KeywordCategory::authorization},
});

inline constexpr std::size_t kNameFragmentBytes = 5;

/// Each name in the Latin script in languages/secret_names.cpp contains one of these fragments, which are
/// rare in English and in code. Case is ignored, and `_` matches any byte but a letter or a colon. Each
/// string is one SIMD filter group, in which fragments that share letters cause the fewest false positives.
/// The programs of `shell::find_piped_secret_consumer` also have a fragment each.
inline constexpr std::array<std::string_view, 8> kNameFragments{
    "_mdp: _mdp_ _otp: _otp_ _su__ hlues kljuc",
    "chave cheia cheie clave crete creto greto gskod lavra llave nahta nnwor nokke nosir nywil",
    "de_pa depas in_as parol paroo ptazo te_as",
    "asena aseny asina deord geslo gredo hasla hasle haslo hesla hesle heslo ordny ozink ssord vaime woord",
    "admin aluan avain nogle nycke root: rypts",
    "_khau _khoa hluss jelsz jeton kilor klucz leute sifra sifre sifru tkhau",
    "_clef _klic bw_un gn_in ignin losen og_in",
    "chiav keyri kinit kulcs kunci ngsda sahit salas sandi senha swort",
};

}  // namespace tl::mask
