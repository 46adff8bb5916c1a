#include "mask/public_values.hpp"

#include <array>

#include "mask/chars.hpp"
#include "mask/words.hpp"

namespace tl::mask {
namespace {

constexpr CharSet kBase36 = kLower + kDigit;

/// Matches an IPFS content id, an IPNS name or a libp2p peer id.
bool is_content_address(std::string_view value) {
  if (has_any_at(value, 0, {"bafy", "bafk", "bafz", "k51qzi5uqu5", "k2k4r8"}))
    return value.size() >= 50 && kBase36.matches_all(value);
  return (value.starts_with("12D3KooW") || (value.starts_with("Qm") && value.size() == 46)) &&
         kAlnum.matches_all(value) && value.find_first_of("0OIl") == std::string_view::npos;
}

/// The body of a node id is a MessagePack array of integers in base64, which fixes its first characters.
bool is_github_node_id(std::string_view value) {
  const std::size_t type_end = kUpper.skip(value, 0, 10);
  return type_end > 0 && has_any_at(value, type_end, {"_kg", "_kw", "_lA", "_lQ"}) &&
         has_any_at(value, type_end + 3, {"DO", "DP", "DN", "HO"});
}

bool is_ethereum_address(std::string_view value) {
  return value.size() == 42 && value.starts_with("0x") && kHex.matches_all(value.substr(2));
}

bool is_google_client_id(std::string_view value) {
  const std::size_t number_end = kDigit.skip(value, 0, 14);
  const std::size_t end = kBase36.skip(value, number_end + 1);
  return number_end >= 10 && get_char(value, number_end) == '-' && end - number_end == 33 &&
         (end == value.size() || has_at(value, end, ".apps."));
}

struct DataFormat {
  std::string_view kind;
  std::string_view prefixes;  ///< Space-separated first characters of the base64 text.
  std::string_view labels;    ///< Space-separated text that can directly precede it or its line.
  WordSet name_words;
};

constexpr auto kDataFormats = std::to_array<DataFormat>({
    {"image", "iVBORw0KGg /9j/ R0lGOD UklGR PHN2Zy", "png;base64, jpeg;base64, gif;base64, xml;base64,",
     WordSet("image icon thumbnail screenshot")},
    {"public-key", "AAAAB3NzaC1 AAAAC3NzaC1 AAAAE2VjZHNh MIIBIjAN MIICIjAN MFkwEw MCowBQ", "",
     WordSet("pub public pubkey publishable")},
    {"certificate", "LS0tLS1CRUdJTiBDRVJU", "CERTIFICATE-----", WordSet("cert certificate")},
    {"digest", "", "sha1- sha256- sha384- sha512- SHA256: h1:", WordSet("hashed integrity checksum")},
    {"signature", "U1NIU0lH", "SIGNATURE-----", WordSet("signature sig")},
    {"encrypted", "gAAAAA U2FsdGVkX1", "", WordSet("encrypted ciphertext sealed wrapped")},
});

template <class Predicate>
bool has_matching_item(std::string_view list, const Predicate& predicate) {
  for (std::size_t begin = 0, end = 0; begin < list.size(); begin = end + 1) {
    end = std::min(list.find(' ', begin), list.size());
    if (predicate(slice(list, begin, end))) return true;
  }
  return false;
}

}  // namespace

bool is_public_id(std::string_view value) {
  return has_any_at(value, 0, {"pk_live_", "pk_test_", "sb_publishable_", "phc_", "pk.eyJ", "SHA256:"}) ||
         is_ethereum_address(value) || is_content_address(value) || is_github_node_id(value) ||
         is_google_client_id(value);
}

std::string_view identify_encoded_data(std::string_view text, std::size_t begin, std::string_view name) {
  const std::string_view preceding_text = text.substr(0, kWhitespace.skip_back(text, begin, 16));
  for (const DataFormat& format : kDataFormats) {
    if (has_matching_item(format.prefixes, [&](auto prefix) { return has_at(text, begin, prefix); }) ||
        has_matching_item(format.labels, [&](auto label) { return preceding_text.ends_with(label); }) ||
        has_matching_word(name, format.name_words))
      return format.kind;
  }
  return {};
}

}  // namespace tl::mask
