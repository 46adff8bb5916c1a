# What building and running need. `./dev` installs it into `.env/`.
name: transcript-lake
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain. `./dev` adds the platform's compiler: gxx 16 on Linux, clangxx 22 on macOS.
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - nodejs=26
  # Libraries
  - simdjson=4.6
  - xxhash=0.8
  - zstd=1.5.7
  - zstd-static=1.5.7
  - libopenssl-static=3.6
  - libsqlite=3.54
  - libutf8proc=2.11
  - libhwy=1.4
  - re2=2025.11.05
  - tomlplusplus=3.3
  - zlib=1.3
  - cpp-httplib=0.43
  - libcurl=8
  # Run time. The extension loads only into the same release of DuckDB.
  - duckdb-cli=1.5.1
  - duckdb-extension-httpfs=1.5.1
