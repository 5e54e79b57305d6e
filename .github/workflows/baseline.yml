# This repository evaluates itself, on the free model.
name: Baseline

on:
  push:
    branches: [main]

permissions: {}

jobs:
  development:
    name: Development
    permissions:
      actions: read # Earlier results.
      contents: read
      pull-requests: read # To look for the branch's pull request.
    uses: ./.github/workflows/evaluate.yml # zizmor: ignore[self-repository]
    with:
      provider: local

  # The first of these is the baseline for drift.yml. The local model uses up no held-out case.
  heldout:
    name: Held-out
    needs: development
    permissions:
      actions: read # The freeze.
      contents: write # The ledger.
      pull-requests: read # To look for the branch's pull request.
    uses: ./.github/workflows/evaluate.yml # zizmor: ignore[self-repository]
    with:
      provider: local
      split: heldout
