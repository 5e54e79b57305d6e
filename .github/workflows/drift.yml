# Audits the provider against its baseline, and keeps one issue about it. See docs/workflows.md.
name: Drift

on:
  schedule:
    - cron: "23 5 * * 1" # Off the hour, when GitHub drops fewer scheduled runs.
  workflow_dispatch:
    inputs:
      accept-baseline:
        description: Make this run the new baseline.
        type: boolean
  workflow_call:
    inputs:
      environment:
        description: A protected environment that must approve the jobs that hold the key.
        type: string
      # These are the action's inputs. Numbers are strings, because an unset number would be 0.
      provider: { type: string, default: finic }
      max-requests: { type: string, default: "24" }
      name: { type: string }
      config: { type: string }
      corpus: { type: string }
      model: { type: string }
      subject: { type: string }
      subject-install: { type: string }
      base-url: { type: string }
      input-usd-per-million: { type: string }
      max-attempts: { type: string }
      repeats: { type: string }
      ledger-repository: { type: string }
      ledger-branch: { type: string }
      allow-paid: { type: boolean }
      max-usd: { type: string }
      monthly-max-requests: { type: string }
      monthly-max-usd: { type: string }
      max-requests-per-case: { type: string }
      max-rate: { type: string }
      concurrency: { type: string }
      timeout: { type: string }
      risk-threshold: { type: string }
      route-minimum: { type: string }
      accept-baseline: { type: boolean }
      retry-failed: { type: boolean }
      artifact-detail: { type: string }
      report-recipient: { type: string }
      drift-interval-days: { type: string }
    secrets:
      api-key:
        description: The provider's key.
      FINIC_API_KEY:
        description: The key for finic, if there is no api-key.
      TYPESAFE_API_KEY:
        description: The key for systemone, if there is no api-key.
      ledger-token:
        description: Reaches the ledger in `ledger-repository`.
      action-token:
        description: Reads this workflow's own repository, if that is private.
    outputs:
      status:
        value: ${{ jobs.audit.outputs.status }}
      http-attempts:
        value: ${{ jobs.audit.outputs.http-attempts }}
      estimated-cost-usd:
        value: ${{ jobs.audit.outputs.estimated-cost-usd }}
      artifact-name:
        value: ${{ jobs.audit.outputs.artifact-name }}
      issue-url:
        value: ${{ jobs.audit.outputs.issue-url }}

permissions: {}

jobs:
  audit:
    name: Audit
    permissions:
      actions: read # Stored results, for a re-run.
      contents: write # The ledger.
      issues: write # The drift issue.
    uses: ./.github/workflows/evaluate.yml # zizmor: ignore[self-repository]
    with:
      split: audit
      drift-issue: true
      # Only a caller gives these. This repository's own runs use the free model.
      provider: ${{ inputs.provider || 'local' }}
      max-requests: ${{ inputs.max-requests || '24' }}
      environment: ${{ inputs.environment }}
      name: ${{ inputs.name }}
      config: ${{ inputs.config }}
      corpus: ${{ inputs.corpus }}
      model: ${{ inputs.model }}
      subject: ${{ inputs.subject }}
      subject-install: ${{ inputs.subject-install }}
      base-url: ${{ inputs.base-url }}
      input-usd-per-million: ${{ inputs.input-usd-per-million }}
      max-attempts: ${{ inputs.max-attempts }}
      repeats: ${{ inputs.repeats }}
      ledger-repository: ${{ inputs.ledger-repository }}
      ledger-branch: ${{ inputs.ledger-branch }}
      allow-paid: ${{ inputs.allow-paid == true }}
      max-usd: ${{ inputs.max-usd }}
      monthly-max-requests: ${{ inputs.monthly-max-requests }}
      monthly-max-usd: ${{ inputs.monthly-max-usd }}
      max-requests-per-case: ${{ inputs.max-requests-per-case }}
      max-rate: ${{ inputs.max-rate }}
      concurrency: ${{ inputs.concurrency }}
      timeout: ${{ inputs.timeout }}
      risk-threshold: ${{ inputs.risk-threshold }}
      route-minimum: ${{ inputs.route-minimum }}
      accept-baseline: ${{ inputs.accept-baseline == true }}
      retry-failed: ${{ inputs.retry-failed == true }}
      artifact-detail: ${{ inputs.artifact-detail }}
      report-recipient: ${{ inputs.report-recipient }}
      drift-interval-days: ${{ inputs.drift-interval-days }}
    secrets:
      api-key: ${{ secrets.api-key }}
      FINIC_API_KEY: ${{ secrets.FINIC_API_KEY }}
      TYPESAFE_API_KEY: ${{ secrets.TYPESAFE_API_KEY }}
      ledger-token: ${{ secrets.ledger-token }}
      action-token: ${{ secrets.action-token }}
