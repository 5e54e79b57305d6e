# The free check of a pull request: no provider key and no request. See docs/workflows.md.
# On `pull_request` and `merge_group` it runs the change's hook or subject, and the base branch's.
# Called on `workflow_run` it is the companion for forks, and checks out nothing of theirs.
name: Check

on:
  workflow_call:
    inputs:
      # These are the action's inputs. Numbers are strings, because an unset number would be 0.
      # generated: inputs (make generate)
      reuse-answers: { type: boolean, default: true }
      artifact-detail: { type: string }
      ledger-repository: { type: string }
      ledger-branch: { type: string }
      subject-install: { type: string }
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
      probes: { type: boolean }
      probe: { type: string }
      max-requests: { type: string }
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
      config: { type: string }
      variants: { type: string }
      # end generated
    secrets:
      ledger-token:
        description: Reaches the ledger in `ledger-repository`.
      action-token:
        description: Reads this workflow's own repository, if that is private.
    outputs:
      status:
        value: ${{ jobs.check.outputs.status }}
      comment-url:
        value: ${{ jobs.check.outputs.comment-url }}

permissions: {}

jobs:
  check:
    name: Check
    # A pull request from this repository has had its comment from its own run.
    if: >-
      github.event_name != 'workflow_run'
      || (github.event.workflow_run.event == 'pull_request'
        && github.event.workflow_run.head_repository.full_name != github.repository)
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      actions: read # Freezes and stored answers.
      contents: read # The checkout, and the base branch's guard.
      pull-requests: write # The comment.
    outputs:
      status: ${{ steps.system1.outputs.status }}
      comment-url: ${{ steps.system1.outputs.comment-url }}
    steps:
      - if: github.event_name != 'workflow_run'
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 2 # The merge's first parent is the base.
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
        with:
          mode: check
          ledger-token: ${{ secrets.ledger-token }}
          # generated: with (make generate)
          reuse-answers: ${{ inputs.reuse-answers }}
          artifact-detail: ${{ inputs.artifact-detail }}
          ledger-repository: ${{ inputs.ledger-repository }}
          ledger-branch: ${{ inputs.ledger-branch }}
          subject-install: ${{ inputs.subject-install }}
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
          probes: ${{ inputs.probes }}
          probe: ${{ inputs.probe }}
          max-requests: ${{ inputs.max-requests }}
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
          config: ${{ inputs.config }}
          variants: ${{ inputs.variants }}
          # end generated
