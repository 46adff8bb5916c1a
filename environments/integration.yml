# What `./dev test --integration` needs besides. It goes into `.env-integration/`.
name: transcript-lake-integration
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pyspark=4.1
  - openjdk=21
  - seaweedfs=4.18
