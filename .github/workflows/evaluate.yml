# Evaluates one split under a budget. See docs/workflows.md.
#
# No job names its permissions: each has what the caller grants. One that asked for
# `contents: write` would stop every caller that grants less, even if it were skipped.
name: Evaluate # zizmor: ignore[excessive-permissions]

on:
  workflow_dispatch:
    inputs:
      split:
        description: Which cases to evaluate.
        type: choice
        options: [development, heldout, audit]
        default: development
      max-requests:
        description: "The budget: HTTP attempts, failures and retries included."
        type: string
        default: "12"
      provider:
        description: Who answers. local is free.
        type: choice
        options: [local, finic, systemone]
        default: local
      allow-paid:
        description: Agree to send requests that carry a key.
        type: boolean
      pr-number:
        description: "The pull request to comment on. Default: the branch's."
        type: string
  workflow_call:
    inputs:
      environment:
        description: A protected environment that must approve the jobs that hold the key.
        type: string
      shards:
        description: Divide the cases, the budget and the rate among this many jobs.
        type: number
        default: 1
      record:
        description: Propose the run's measurements as a pull request.
        type: boolean
      command-ref:
        description: The `ref` output of command.yml. A comment starts nothing without it.
        type: string
      timeout-minutes:
        description: The limit for each job.
        type: number
        default: 60
      # These are the action's inputs. Numbers are strings, because an unset number would be 0.
      # generated: inputs (make generate)
      pr-number: { type: string }
      freeze-run-id: { type: string }
      reuse-answers: { type: boolean, default: true }
      artifact-detail: { type: string }
      report-recipient: { type: string }
      template: { type: string }
      commit-status: { type: boolean }
      ledger-repository: { type: string }
      ledger-branch: { type: string }
      allow-any-branch: { type: boolean }
      subject-install: { type: string }
      drift-issue: { type: boolean }
      drift-interval-days: { type: string }
      measurements: { type: string }
      name: { type: string }
      corpus: { type: string }
      provider: { type: string }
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
      seed: { type: string }
      max-attempts: { type: string }
      repeats: { type: string }
      subject: { type: string }
      max-requests-per-case: { type: string }
      probes: { type: boolean }
      probe: { type: string }
      publish-tools: { type: string }
      max-requests: { type: string }
      max-usd: { type: string }
      max-rate: { type: string }
      concurrency: { type: string }
      timeout: { type: string }
      split: { type: string }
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
      freeze-from: { type: string }
      baseline: { type: string }
      reuse: { type: string }
      variants: { type: string }
      stop-early: { type: boolean }
      accept-baseline: { type: boolean }
      second-look: { type: string }
      monthly-max-requests: { type: string }
      monthly-max-usd: { type: string }
      resume: { type: boolean }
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
        value: ${{ jobs.run.outputs.status || jobs.merge.outputs.status || jobs.claim.outputs.status }}
      http-attempts:
        value: ${{ jobs.run.outputs.http-attempts || jobs.merge.outputs.http-attempts }}
      estimated-cost-usd:
        value: ${{ jobs.run.outputs.estimated-cost-usd || jobs.merge.outputs.estimated-cost-usd }}
      comment-url:
        value: ${{ jobs.run.outputs.comment-url || jobs.merge.outputs.comment-url }}
      artifact-name:
        value: ${{ jobs.run.outputs.artifact-name || jobs.merge.outputs.artifact-name }}
      issue-url:
        value: ${{ jobs.run.outputs.issue-url || jobs.merge.outputs.issue-url }}
      proposal-url:
        value: ${{ jobs.record.outputs.proposal-url }}

# A suite's paid runs wait their turn. Without `queue`, a newer one would cancel one that waits.
concurrency:
  group: >-
    system1-${{ inputs.name || 'default' }}-${{
      inputs.allow-paid
      && (github.event_name != 'issue_comment' || inputs.command-ref)
      && (!github.event.pull_request || github.event.pull_request.head.repo.full_name == github.repository)
      && 'paid' || github.run_id
    }}
  cancel-in-progress: false
  queue: max

jobs:
  run: # zizmor: ignore[excessive-permissions]
    name: Run
    if: ${{ !(inputs.shards > 1) && (github.event_name != 'issue_comment' || inputs.command-ref) }}
    runs-on: ubuntu-24.04
    timeout-minutes: ${{ inputs.timeout-minutes || 60 }}
    environment: ${{ inputs.environment }}
    env:
      SYSTEM1_MODE: run
    outputs: &outputs
      status: ${{ steps.system1.outputs.status }}
      http-attempts: ${{ steps.system1.outputs.http-attempts }}
      estimated-cost-usd: ${{ steps.system1.outputs.estimated-cost-usd }}
      comment-url: ${{ steps.system1.outputs.comment-url }}
      artifact-name: ${{ steps.system1.outputs.artifact-name }}
      issue-url: ${{ steps.system1.outputs.issue-url }}
      shard-list: ${{ steps.system1.outputs.shard-list }}
      proposal-url: ${{ steps.system1.outputs.proposal-url }}
    # Every job has these steps, so all see the same settings.
    steps: &steps
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ inputs.command-ref }}
          fetch-depth: 2 # A pull request's merge has its base as the first parent.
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
              (env.SYSTEM1_MODE == 'run' || env.SYSTEM1_MODE == 'claim')
              && (inputs.provider == 'openai-chat' || inputs.provider == 'openai-decisions')
              && secrets.OPENAI_API_KEY || ''
            }}
          # end generated
        with:
          mode: ${{ env.SYSTEM1_MODE }}
          shard: ${{ env.SYSTEM1_SHARD }}
          shards: ${{ inputs.shards > 1 && inputs.shards || '' }}
          # generated: key-choice (make generate)
          api-key: >-
            ${{
              (env.SYSTEM1_MODE == 'run' || env.SYSTEM1_MODE == 'claim')
              && (inputs.provider || 'finic') != 'local'
              && (inputs.provider || 'finic') != 'none'
              && (secrets.api-key || secrets.SYSTEM1_API_KEY
                || ((inputs.provider || 'finic') == 'finic' && secrets.FINIC_API_KEY)
                || ((inputs.provider || 'finic') == 'systemone' && secrets.TYPESAFE_API_KEY)
              ) || ''
            }}
          # end generated
          ledger-token: ${{ secrets.ledger-token }}
          # generated: with (make generate)
          pr-number: ${{ inputs.pr-number }}
          freeze-run-id: ${{ inputs.freeze-run-id }}
          reuse-answers: ${{ inputs.reuse-answers }}
          artifact-detail: ${{ inputs.artifact-detail }}
          report-recipient: ${{ inputs.report-recipient }}
          template: ${{ inputs.template }}
          commit-status: ${{ inputs.commit-status }}
          ledger-repository: ${{ inputs.ledger-repository }}
          ledger-branch: ${{ inputs.ledger-branch }}
          allow-any-branch: ${{ inputs.allow-any-branch }}
          subject-install: ${{ inputs.subject-install }}
          drift-issue: ${{ inputs.drift-issue }}
          drift-interval-days: ${{ inputs.drift-interval-days }}
          measurements: ${{ inputs.measurements }}
          name: ${{ inputs.name }}
          corpus: ${{ inputs.corpus }}
          provider: ${{ inputs.provider }}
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
          seed: ${{ inputs.seed }}
          max-attempts: ${{ inputs.max-attempts }}
          repeats: ${{ inputs.repeats }}
          subject: ${{ inputs.subject }}
          max-requests-per-case: ${{ inputs.max-requests-per-case }}
          probes: ${{ inputs.probes }}
          probe: ${{ inputs.probe }}
          publish-tools: ${{ inputs.publish-tools }}
          max-requests: ${{ inputs.max-requests }}
          max-usd: ${{ inputs.max-usd }}
          max-rate: ${{ inputs.max-rate }}
          concurrency: ${{ inputs.concurrency }}
          timeout: ${{ inputs.timeout }}
          split: ${{ inputs.split }}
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
          freeze-from: ${{ inputs.freeze-from }}
          baseline: ${{ inputs.baseline }}
          reuse: ${{ inputs.reuse }}
          variants: ${{ inputs.variants }}
          stop-early: ${{ inputs.stop-early }}
          accept-baseline: ${{ inputs.accept-baseline }}
          second-look: ${{ inputs.second-look }}
          monthly-max-requests: ${{ inputs.monthly-max-requests }}
          monthly-max-usd: ${{ inputs.monthly-max-usd }}
          resume: ${{ inputs.resume }}
          retry-failed: ${{ inputs.retry-failed }}
          # end generated
      - name: Store the result, also after a failure or a cancel
        # A claim has no result, and a refused re-run must not replace the one that stands.
        if: >-
          always() && steps.system1.outputs.artifact-dir != '' && env.SYSTEM1_MODE != 'claim'
          && (steps.system1.outputs.status != 'refused' || github.run_attempt == '1')
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: ${{ steps.system1.outputs.artifact-name }}
          path: ${{ steps.system1.outputs.artifact-dir }}
          if-no-files-found: error
          overwrite: true # A re-run stores under the same name.

  claim: # zizmor: ignore[excessive-permissions]
    name: Claim the cases and the budget
    if: inputs.shards > 1 && (github.event_name != 'issue_comment' || inputs.command-ref)
    runs-on: ubuntu-24.04
    timeout-minutes: ${{ inputs.timeout-minutes || 60 }}
    environment: ${{ inputs.environment }}
    env:
      SYSTEM1_MODE: claim
    outputs: *outputs
    steps: *steps

  shard: # zizmor: ignore[excessive-permissions]
    name: Shard ${{ matrix.shard }}
    needs: claim
    if: needs.claim.outputs.status == 'claimed'
    strategy:
      fail-fast: false # Cancelling the others would waste what they have paid for.
      matrix:
        shard: ${{ fromJSON(needs.claim.result == 'success' && needs.claim.outputs.shard-list || '["none"]') }}
    runs-on: ubuntu-24.04
    timeout-minutes: ${{ inputs.timeout-minutes || 60 }}
    environment: ${{ inputs.environment }}
    env:
      SYSTEM1_MODE: run
      SYSTEM1_SHARD: ${{ matrix.shard }}
    steps: *steps

  merge: # zizmor: ignore[excessive-permissions]
    name: Merge and post
    needs: [claim, shard]
    if: always() && needs.claim.outputs.status == 'claimed'
    runs-on: ubuntu-24.04
    timeout-minutes: ${{ inputs.timeout-minutes || 60 }}
    env:
      SYSTEM1_MODE: merge
    outputs: *outputs
    steps: *steps

  record: # zizmor: ignore[excessive-permissions]
    name: Propose the measurements
    needs: [run, merge]
    if: >-
      !cancelled() && inputs.record
      && (needs.run.outputs.status == 'complete' || needs.merge.outputs.status == 'complete')
    runs-on: ubuntu-24.04
    timeout-minutes: ${{ inputs.timeout-minutes || 60 }}
    env:
      SYSTEM1_MODE: record
    outputs: *outputs
    steps: *steps
