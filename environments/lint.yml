# The linters, and clang for the sanitizers. `./dev` adds them to `.env/` when they are first used.
name: transcript-lake
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-22=22
  - clang-tools=22
  - clang-format=22
  - python=3.14
  - ruff=0.16
  - mypy=1.20
  - shellcheck=0.11
