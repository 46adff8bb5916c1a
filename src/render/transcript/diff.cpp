#include "render/transcript/diff.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"

namespace tl::transcript {
namespace {

using Change = Comparison::Change;

constexpr std::array<std::string_view, 4> kChangeNames{"same", "changed", "removed", "added"};

void retain_actions(Transcript& transcript) {
  std::erase_if(transcript.entries, [](const TranscriptEntry& entry) {
    return !is_one_of(entry["type"], {R"("tool_call")", R"("tool_result")"});
  });
  for (TranscriptEntry& entry : transcript.entries)
    std::erase_if(entry.fields, [](const JsonField& field) { return field.name == "model"; });
}

std::uint64_t hash_all_fields(const TranscriptEntry& entry) {
  std::uint64_t key = 0;
  for (const JsonField& field : entry.fields) key = hash64(field.json, hash64(field.name, key));
  return key;
}

// Two differing entries with the same identity hash are reported as one changed step.
std::uint64_t hash_identity_fields(const TranscriptEntry& entry) {
  return Key::from_parts({entry["type"], entry["depth"], entry["kind"], entry["tool"]}).low;
}

std::vector<IndexPair> align_entries(std::uint64_t (*hash_entry)(const TranscriptEntry&),
                                     const Comparison& comparison, IndexPair from, IndexPair to) {
  const auto compute_keys = [&](const Transcript& side, std::size_t first, std::size_t last) {
    std::vector<std::uint64_t> hashes;
    for (std::size_t index = first; index < last; ++index) hashes.push_back(hash_entry(side.entries[index]));
    return hashes;
  };
  std::vector<IndexPair> alignment =
      align_sequences(compute_keys(comparison.a, from.a, to.a), compute_keys(comparison.b, from.b, to.b));
  for (IndexPair& indexes : alignment) {
    if (indexes.a != IndexPair::kNone) indexes.a += from.a;
    if (indexes.b != IndexPair::kNone) indexes.b += from.b;
  }
  return alignment;
}

// Compares the entries themselves, since the hashes that paired them can collide or cover only some fields.
void add_row(Comparison& comparison, IndexPair indexes) {
  Change change = indexes.b == IndexPair::kNone ? Change::removed : Change::added;
  if (indexes.is_pair())
    change =
        comparison.a.entries[indexes.a] == comparison.b.entries[indexes.b] ? Change::same : Change::changed;
  comparison.rows.push_back({change, indexes});
}

void write_side(json::Writer& writer, std::string_view name, const Transcript& side, std::size_t index) {
  writer.add_key(concat({name, "_step"}));
  if (index == IndexPair::kNone) {
    writer.add_null().add_key(name).add_null();
    return;
  }
  std::string entry;
  side.entries[index].append_json(entry);
  writer.add_value(index + 1).add_key(name).add_raw(entry);
}

void write_row(json::Writer& writer, const Comparison& comparison, const Comparison::AlignedRow& row) {
  writer.begin_object().add_field("change", kChangeNames[static_cast<std::size_t>(row.change)]);
  write_side(writer, "a", comparison.a, row.indexes.a);
  write_side(writer, "b", comparison.b, row.indexes.b);
  writer.end();
}

}  // namespace

std::size_t Comparison::count_rows(Change change) const {
  return std::ranges::count(rows, change, &AlignedRow::change);
}

Comparison compare_transcripts(Transcript a, Transcript b, ComparisonScope scope) {
  if (a.rule_version != b.rule_version) {
    throw Error(
        tl::format("A uses rule version {} and B rule version {}, so they cannot be compared; regenerate the "
                   "older one with 'transcript-lake transcript'",
                   a.rule_version, b.rule_version));
  }
  if (a.is_public != b.is_public) {
    throw Error(
        tl::format("only {} is a public transcript, so they cannot be compared; save both with --public or "
                   "both without",
                   a.is_public ? "A" : "B"));
  }
  if (a.is_public && a.public_rule_version != b.public_rule_version) {
    throw Error(
        tl::format("A uses public rule version {} and B version {}, so they cannot be compared; regenerate "
                   "the older one with 'transcript-lake transcript --public'",
                   a.public_rule_version, b.public_rule_version));
  }
  Comparison comparison{.scope = scope, .a = std::move(a), .b = std::move(b)};
  if (scope == ComparisonScope::actions) {
    retain_actions(comparison.a);
    retain_actions(comparison.b);
  }
  const IndexPair end{comparison.a.entries.size(), comparison.b.entries.size()};
  IndexPair next{0, 0};
  const auto align_gap = [&](IndexPair to) {
    if (next.a == to.a && next.b == to.b) return;
    for (const IndexPair& indexes : align_entries(hash_identity_fields, comparison, next, to))
      add_row(comparison, indexes);
  };
  for (const IndexPair& indexes : align_entries(hash_all_fields, comparison, next, end)) {
    if (!indexes.is_pair()) continue;
    align_gap(indexes);
    add_row(comparison, indexes);
    next = {indexes.a + 1, indexes.b + 1};
  }
  align_gap(end);
  const auto is_different = [](const Comparison::AlignedRow& row) { return row.change != Change::same; };
  comparison.first_divergence = std::ranges::find_if(comparison.rows, is_different) - comparison.rows.begin();
  return comparison;
}

std::string format_comparison_json(const Comparison& comparison, RowSelection selection) {
  json::Writer writer;
  writer.begin_object()
      .add_field("equal", comparison.is_equal())
      .add_field("compared", comparison.scope == ComparisonScope::actions ? "actions" : "behaviour")
      .add_field("rule", comparison.a.rule_version)
      .add_field("public", comparison.a.is_public)
      .add_field("a_steps", comparison.a.entries.size())
      .add_field("b_steps", comparison.b.entries.size());
  for (std::size_t change = 0; change < kChangeNames.size(); ++change)
    writer.add_field(kChangeNames[change], comparison.count_rows(static_cast<Change>(change)));
  writer.add_key("first_divergence");
  if (comparison.is_equal()) {
    writer.add_null();
  } else {
    write_row(writer, comparison, comparison.rows[comparison.first_divergence]);
  }
  writer.add_key("rows").begin_array();
  for (const Comparison::AlignedRow& row : comparison.rows) {
    if (row.change != Change::same || selection == RowSelection::all_rows) write_row(writer, comparison, row);
  }
  return writer.end().end().take_text();
}

}  // namespace tl::transcript
