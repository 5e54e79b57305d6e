name: Tiny
description: The least that uses every part of the workflow harness.
inputs:
  api-key:
    description: A secret, under a hyphenated name.
  shard:
    description: Names the file that is written.
  exit-with:
    description: The step's exit status.
  github-token:
    description: A default that is an expression.
    default: ${{ github.token }}
outputs:
  artifact-dir:
    description: Where the file was written.
runs:
  using: docker
  image: Dockerfile
