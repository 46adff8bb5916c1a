#include "frontends/cli/help.hpp"
#include "frontends/cli/listing.hpp"
#include "frontends/mcp/server.hpp"

namespace tl::cli {
namespace {

int run_mcp(const Invocation& invocation) {
  mcp::run_server(locate_lake(invocation), invocation.get_sync_mode(), get_version());
  return 0;
}

}  // namespace

Command make_mcp_command() {
  return {.name = "mcp",
          .summary = "Let agents search and read the lake, as an MCP server on stdio",
          .run = run_mcp,
          .details =
              "The agent's client starts it. To set that up:\n"
              "  claude mcp add --scope user transcript-lake -- transcript-lake mcp\n"
              "  codex mcp add transcript-lake -- transcript-lake mcp"};
}

}  // namespace tl::cli
