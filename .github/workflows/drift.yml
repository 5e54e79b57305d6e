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
      # generated: inputs (make generate)
      artifact-detail: { type: string }
      report-recipient: { type: string }
      ledger-repository: { type: string }
      ledger-branch: { type: string }
      subject-install: { type: string }
      drift-interval-days: { type: string }
      name: { type: string }
      corpus: { type: string }
      model: { type: string }
      risk-threshold: { type: string }
      ask-threshold: { type: string }
      route-minimum: { type: string }
      input-usd-per-million: { type: string }
      output-usd-per-million: { type: string }
      probability-from: { type: string }
      max-output-tokens: { type: string }
      token-limit-name: { type: string }
      reasoning-effort: { type: string }
      context-tokens: { type: string }
      max-attempts: { type: string }
      repeats: { type: string }
      subject: { type: string }
      max-requests-per-case: { type: string }
      max-usd: { type: string }
      max-rate: { type: string }
      concurrency: { type: string }
      timeout: { type: string }
      hook: { type: string }
      hook-settings: { type: string }
      hook-agent: { type: string }
      hook-silence: { type: string }
      hook-map: { type: string }
      hook-files: { type: string }
      agent-version: { type: string }
      agent-mode: { type: string }
      base-url: { type: string }
      extra-body: { type: string }
      allow-paid: { type: boolean }
      config: { type: string }
      accept-baseline: { type: boolean }
      monthly-max-requests: { type: string }
      monthly-max-usd: { type: string }
      retry-failed: { type: boolean }
      # end generated
    secrets:
      api-key:
        description: The provider's key.
      # generated: keys (make generate)
      SYSTEM1_API_KEY:
        description: The same as api-key, under a name that an environment can hold.
      FINIC_API_KEY:
        description: The key for finic, if there is no api-key.
      TYPESAFE_API_KEY:
        description: The key for systemone, if there is no api-key.
      OPENAI_API_KEY:
        description: The key for openai-chat, openai-decisions, if there is no api-key.
      # end generated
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

# The queue of evaluate.yml, so that a suite's paid runs take turns.
concurrency:
  group: system1-${{ inputs.name || 'default' }}-${{ inputs.allow-paid && 'paid' || github.run_id }}
  cancel-in-progress: false
  queue: max

jobs:
  # It does not call evaluate.yml: GitHub finds no `./` workflow from an annotated tag.
  audit:
    name: Audit
    if: github.event_name != 'issue_comment'
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    environment: ${{ inputs.environment }}
    permissions:
      actions: read # Stored results, for a re-run.
      contents: write # The ledger.
      issues: write # The drift issue.
    outputs:
      status: ${{ steps.system1.outputs.status }}
      http-attempts: ${{ steps.system1.outputs.http-attempts }}
      estimated-cost-usd: ${{ steps.system1.outputs.estimated-cost-usd }}
      artifact-name: ${{ steps.system1.outputs.artifact-name }}
      issue-url: ${{ steps.system1.outputs.issue-url }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Fetch the action at this workflow's commit
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: ${{ job.workflow_repository }}
          ref: ${{ job.workflow_sha }}
          path: .system1-action
          token: ${{ secrets.action-token || github.token }}
          persist-credentials: false
      - id: system1
        uses: ./.system1-action # zizmor: ignore[self-repository]
        env:
          # generated: openai-key (make generate)
          OPENAI_API_KEY: >-
            ${{
              (inputs.provider == 'openai-chat' || inputs.provider == 'openai-decisions')
              && secrets.OPENAI_API_KEY || ''
            }}
          # end generated
        with:
          split: audit
          drift-issue: true
          # Only a caller gives these. This repository's own runs use the free model.
          provider: ${{ inputs.provider || 'local' }}
          max-requests: ${{ inputs.max-requests || '24' }}
          # generated: key-choice (make generate)
          api-key: >-
            ${{
              (inputs.provider || 'local') != 'local'
              && (inputs.provider || 'local') != 'none'
              && (secrets.api-key || secrets.SYSTEM1_API_KEY
                || ((inputs.provider || 'local') == 'finic' && secrets.FINIC_API_KEY)
                || ((inputs.provider || 'local') == 'systemone' && secrets.TYPESAFE_API_KEY)
              ) || ''
            }}
          # end generated
          ledger-token: ${{ secrets.ledger-token }}
          # generated: with (make generate)
          artifact-detail: ${{ inputs.artifact-detail }}
          report-recipient: ${{ inputs.report-recipient }}
          ledger-repository: ${{ inputs.ledger-repository }}
          ledger-branch: ${{ inputs.ledger-branch }}
          subject-install: ${{ inputs.subject-install }}
          drift-interval-days: ${{ inputs.drift-interval-days }}
          name: ${{ inputs.name }}
          corpus: ${{ inputs.corpus }}
          model: ${{ inputs.model }}
          risk-threshold: ${{ inputs.risk-threshold }}
          ask-threshold: ${{ inputs.ask-threshold }}
          route-minimum: ${{ inputs.route-minimum }}
          input-usd-per-million: ${{ inputs.input-usd-per-million }}
          output-usd-per-million: ${{ inputs.output-usd-per-million }}
          probability-from: ${{ inputs.probability-from }}
          max-output-tokens: ${{ inputs.max-output-tokens }}
          token-limit-name: ${{ inputs.token-limit-name }}
          reasoning-effort: ${{ inputs.reasoning-effort }}
          context-tokens: ${{ inputs.context-tokens }}
          max-attempts: ${{ inputs.max-attempts }}
          repeats: ${{ inputs.repeats }}
          subject: ${{ inputs.subject }}
          max-requests-per-case: ${{ inputs.max-requests-per-case }}
          max-usd: ${{ inputs.max-usd }}
          max-rate: ${{ inputs.max-rate }}
          concurrency: ${{ inputs.concurrency }}
          timeout: ${{ inputs.timeout }}
          hook: ${{ inputs.hook }}
          hook-settings: ${{ inputs.hook-settings }}
          hook-agent: ${{ inputs.hook-agent }}
          hook-silence: ${{ inputs.hook-silence }}
          hook-map: ${{ inputs.hook-map }}
          hook-files: ${{ inputs.hook-files }}
          agent-version: ${{ inputs.agent-version }}
          agent-mode: ${{ inputs.agent-mode }}
          base-url: ${{ inputs.base-url }}
          extra-body: ${{ inputs.extra-body }}
          allow-paid: ${{ inputs.allow-paid }}
          config: ${{ inputs.config }}
          accept-baseline: ${{ inputs.accept-baseline }}
          monthly-max-requests: ${{ inputs.monthly-max-requests }}
          monthly-max-usd: ${{ inputs.monthly-max-usd }}
          retry-failed: ${{ inputs.retry-failed }}
          # end generated
      - name: Store the result, also after a failure or a cancel
        # A refused re-run must not replace the result that stands.
        if: >-
          always() && steps.system1.outputs.artifact-dir != ''
          && (steps.system1.outputs.status != 'refused' || github.run_attempt == '1')
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: ${{ steps.system1.outputs.artifact-name }}
          path: ${{ steps.system1.outputs.artifact-dir }}
          if-no-files-found: error
          overwrite: true # A re-run stores under the same name.
