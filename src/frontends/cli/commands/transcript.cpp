// The `transcript`, `diff` and `export` commands.
#include "render/transcript/transcript.hpp"

#include <algorithm>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/parallel.hpp"
#include "base/term/output.hpp"
#include "base/term/text.hpp"
#include "base/text.hpp"
#include "frontends/arguments.hpp"
#include "frontends/cli/listing.hpp"
#include "render/export/export.hpp"
#include "render/transcript/diff.hpp"
#include "render/transcript/public_view.hpp"
#include "render/transcript/rule.hpp"

namespace tl::cli {
namespace {

constexpr auto kFormatNames = [] {
  std::array<std::string_view, exports::kFormats.size()> names;
  std::ranges::transform(exports::kFormats, names.begin(), &exports::ExportFormat::name);
  return names;
}();

using transcript::Transcript;

constexpr Option kPublicOption{"public", "", "omit thinking, tool output, names, addresses and fingerprints"};
constexpr Option kRedactOption{.name = "redact",
                               .value_name = "TEXT",
                               .help = "also remove TEXT from the public view, ignoring case; repeatable",
                               .is_repeatable = true};
constexpr Option kDigestOption{"digest", "", "print only the transcript's SHA-256"};
constexpr Option kRuleOption{"rule", "", "print the normalization rule"};
constexpr Option kActionsOption{"actions", "", "compare only calls and their outcomes"};
constexpr Option kFormatOption{"format", "NAME", "md (the default), html, json or atif",
                               get_choices<kFormatNames>};

transcript::AgentRun load_requested_run(const Invocation& invocation) {
  const query::IndexSnapshot snapshot(open_lake_for_reading(invocation));
  return transcript::load_run(snapshot, invocation.get_operands().front(), parse_runtime_option(invocation));
}

// Returns nothing without --public.
std::optional<transcript::PublicReview> apply_public_options(const Invocation& invocation,
                                                             transcript::AgentRun& run) {
  if (invocation.has_option(kPublicOption.name))
    return make_public(run, invocation.get_values(kRedactOption.name));
  if (invocation.has_option(kRedactOption.name)) throw Error("--redact needs --public");
  return std::nullopt;
}

void print_review(const transcript::PublicReview& review) {
  std::ignore = term::flush_stdout();  // The notes must follow the output if both go to one file.
  tl::eprintln("note: {} Review the output before you share it.", transcript::format_omission_notice());
  if (!review.urls.empty() || !review.hosts.empty() || !review.names.empty())
    tl::eprintln("note: these remain, and --redact TEXT removes more:");
  for (const auto& [title, items] :
       {std::pair("url ", &review.urls), {"host", &review.hosts}, {"name", &review.names}}) {
    for (const std::string& item : *items) tl::eprintln("  {}  {}", title, term::to_single_line(item));
  }
  for (const std::string& text : review.unmatched_redactions)
    tl::eprintln("warning: --redact '{}' matched nothing", term::to_single_line(text));
}

int run_transcript(const Invocation& invocation) {
  const bool is_public = invocation.has_option(kPublicOption.name);
  const bool is_digest_only = invocation.has_option(kDigestOption.name);
  if (invocation.has_option(kRuleOption.name)) {
    if (!invocation.get_operands().empty() || is_public || is_digest_only ||
        invocation.has_option(kRedactOption.name))
      throw Error("--rule takes no session, --public, --redact or --digest");
    write_text(stdout, transcript::get_rule_text());
    return 0;
  }
  if (invocation.get_operands().empty()) throw Error("transcript needs a SESSION, or --rule");
  transcript::AgentRun run = load_requested_run(invocation);
  const auto review = apply_public_options(invocation, run);
  const Transcript canonical_transcript = make_transcript(std::move(run));
  write_text(stdout, is_digest_only ? canonical_transcript.compute_digest() + '\n'
                                    : canonical_transcript.to_json_lines());
  if (review && !is_digest_only) print_review(*review);
  return 0;
}

// An operand that looks like a path is treated as a file even if it does not exist, so that the error is
// about the file and not an unknown session.
bool is_file_operand(const std::string& operand) {
  const auto status = try_get_file_status(operand);
  return operand == "-" || operand.contains('/') || operand.ends_with(".jsonl") ||
         operand.ends_with(".json") || (status && status->kind != FileKind::directory);
}

std::array<Transcript, 2> load_diff_operands(const Invocation& invocation) {
  const std::vector<std::string>& operands = invocation.get_operands();
  if (operands[0] == "-" && operands[1] == "-") throw Error("only one of A and B can be the standard input");
  std::array<Transcript, 2> transcripts;
  std::vector<std::size_t> file_indexes;
  std::vector<std::size_t> session_indexes;
  for (std::size_t operand_index = 0; operand_index < transcripts.size(); ++operand_index)
    (is_file_operand(operands[operand_index]) ? file_indexes : session_indexes).push_back(operand_index);
  parallel_for(file_indexes.size(), [&](std::size_t index, unsigned) {
    transcripts[file_indexes[index]] = transcript::read_transcript(operands[file_indexes[index]]);
  });
  const bool is_public = std::ranges::any_of(transcripts, &Transcript::is_public);
  const std::vector<std::string> redactions = invocation.get_values(kRedactOption.name);
  if (!redactions.empty() && (!is_public || session_indexes.empty()))
    throw Error("--redact applies only to a session that is compared with a public transcript");
  if (session_indexes.empty()) return transcripts;
  const query::IndexSnapshot snapshot(open_lake_for_reading(invocation));
  const std::string runtime = parse_runtime_option(invocation);
  parallel_for(session_indexes.size(), [&](std::size_t index, unsigned) {
    const std::size_t operand_index = session_indexes[index];
    transcript::AgentRun run = transcript::load_run(snapshot, operands[operand_index], runtime);
    if (is_public) make_public(run, redactions);
    transcripts[operand_index] = make_transcript(std::move(run));
  });
  return transcripts;
}

int run_diff(const Invocation& invocation) {
  auto [a, b] = load_diff_operands(invocation);
  const auto scope = invocation.has_option(kActionsOption.name) ? transcript::ComparisonScope::actions
                                                                : transcript::ComparisonScope::behaviour;
  const transcript::Comparison comparison = compare_transcripts(std::move(a), std::move(b), scope);
  const std::vector<std::string>& operands = invocation.get_operands();
  write_text(stdout, invocation.is_json_requested()
                         ? format_comparison_json(comparison) + '\n'
                         : format_comparison_text(comparison, operands[0], operands[1],
                                                  term::Terminal::detect(stdout)));
  return comparison.is_equal() ? 0 : 1;
}

int run_export(const Invocation& invocation) {
  const std::string name = invocation.get_choice(kFormatOption.name, kFormatNames);
  const exports::ExportFormat& format =
      frontends::get_export_format(get_non_empty(name, kFormatNames.front()));
  transcript::AgentRun run = load_requested_run(invocation);
  const auto review = apply_public_options(invocation, run);
  write_text(stdout, format.render(run));
  if (review) print_review(*review);
  return 0;
}

}  // namespace

Command make_transcript_command() {
  return {
      .name = "transcript",
      .operands = "[SESSION]",
      .summary = "Print a session's canonical transcript, without volatile details",
      .options = {kPublicOption, kRedactOption, kDigestOption, kRuleOption, kRuntimeOption},
      .run = run_transcript,
      .details =
          "The output is JSON Lines: prompts, calls, outcomes and replies, with sub-agents inline, and with\n"
          "no times, ids or directories. Save it to compare a later run against it with 'diff'."};
}

Command make_diff_command() {
  return {.name = "diff",
          .operands = "A B",
          .summary = "Compare the recorded behaviour of two runs",
          .options = {kActionsOption, kRedactOption, kRuntimeOption, kJsonOption},
          .run = run_diff,
          .details =
              "A and B are each a session, a file saved from 'transcript', or - for the standard input.\n"
              "The exit status is 0 if they are equal, 1 if they differ, and 2 on an error.",
          .failure_status = 2};
}

Command make_export_command() {
  return {.name = "export",
          .operands = "SESSION",
          .summary = "Print a session as Markdown, a web page, JSON or an ATIF trajectory",
          .options = {kFormatOption, kPublicOption, kRedactOption, kRuntimeOption},
          .run = run_export,
          .details = "With --public, the URLs, hosts and names that remain are listed on stderr for review."};
}

}  // namespace tl::cli
