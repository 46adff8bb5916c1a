# What the tests and the benchmark need. `./dev` adds it to `.env/` when one of them first runs.
name: transcript-lake
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gtest=1.18
  - python=3.14
  - ripgrep=15
  - zsh=5.9
  - fish=4
