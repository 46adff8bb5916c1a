# What packaging needs. `./dev install` and `./dev package` add it to `.env/`.
name: transcript-lake
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - patchelf=0.19
