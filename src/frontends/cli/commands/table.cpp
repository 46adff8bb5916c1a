#include "frontends/cli/command.hpp"

namespace tl::cli {

// Each factory is defined in this directory, in the file named after its command or a related command.

// NOLINTBEGIN(readability-redundant-declaration): a unity file may contain the definition too.
// Ingest
Command make_backfill_command();
Command make_rebuild_command();
Command make_stream_command();

// Conversations
Command make_events_command();
Command make_search_command();
Command make_show_command();
Command make_tail_command();

// SQL
Command make_clean_command();
Command make_compact_command();
Command make_cost_command();
Command make_prices_export_command();
Command make_prices_update_command();
Command make_query_command();
Command make_sessions_command();
Command make_shell_command();
Command make_stats_command();

// Labels, hooks and Oko
Command make_hooks_command();
Command make_label_add_command();
Command make_label_aspects_command();
Command make_label_list_command();
Command make_oko_refresh_command();
Command make_signals_command();

// Runs and secrets
Command make_diff_command();
Command make_export_command();
Command make_forget_command();
Command make_remask_command();
Command make_secrets_command();
Command make_secrets_resolve_command();
Command make_trace_command();
Command make_transcript_command();

// Maintenance
Command make_doctor_command();
Command make_merge_command();
Command make_paths_command();
Command make_rebuild_oko_command();
Command make_sources_command();
Command make_status_command();
Command make_verify_command();

// Teams
Command make_publish_command();

// Services
Command make_serve_command();

// Agents and set-up
Command make_completions_command();
Command make_man_command();
Command make_mcp_command();
Command make_service_install_command();
Command make_service_status_command();
Command make_service_uninstall_command();
// NOLINTEND(readability-redundant-declaration)

const std::vector<CommandGroup>& get_command_table() {
  static const std::vector<CommandGroup> table{
      {"Collect",
       {make_backfill_command(), make_stream_command(), make_rebuild_command(), make_merge_command()}},

      {"Read conversations",
       {make_search_command(), make_show_command(), make_events_command(), make_tail_command()}},

      {"Count and query",
       {make_sessions_command(), make_stats_command(), make_cost_command(), make_prices_update_command(),
        make_prices_export_command(), make_query_command(), make_shell_command()}},

      {"Labels, hooks and Oko",
       {make_label_add_command(), make_label_list_command(), make_label_aspects_command(),
        make_hooks_command(), make_signals_command(), make_oko_refresh_command()}},

      {"Compare, share and protect",
       {make_transcript_command(), make_diff_command(), make_export_command(), make_secrets_command(),
        make_secrets_resolve_command(), make_remask_command(), make_forget_command(),
        make_publish_command()}},

      {"Inspect and maintain",
       {make_status_command(), make_doctor_command(), make_verify_command(), make_trace_command(),
        make_sources_command(), make_paths_command(), make_compact_command(), make_clean_command(),
        make_rebuild_oko_command()}},

      {"Serve", {make_serve_command(), make_mcp_command()}},

      {"Set up",
       {make_service_install_command(), make_service_status_command(), make_service_uninstall_command(),
        make_completions_command(), make_man_command()}},
  };
  return table;
}

}  // namespace tl::cli
