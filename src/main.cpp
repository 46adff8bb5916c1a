#include "frontends/cli/run.hpp"

int main(int argc, char** argv) { return tl::cli::run_command_line({argv + 1, argv + argc}); }
