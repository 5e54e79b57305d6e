# Decides whether a `/system1 run` comment may start evaluate.yml. See docs/workflows.md.
# Anyone can start this job, so it has no key, no queue, no environment and none of their code.
name: Command

on:
  workflow_call:
    # generated: inputs (make generate)
    # end generated
    secrets:
      action-token:
        description: Reads this workflow's own repository, if that is private.
    outputs:
      ref:
        description: >-
          Empty unless the comment may start a run. Then what to check out: the head of a pull
          request from this repository, and for a fork's the default branch.
        value: ${{ jobs.authorise.outputs.ref }}
      split:
        description: The split that was asked for.
        value: ${{ jobs.authorise.outputs.split }}

permissions: {}

jobs:
  authorise:
    name: Authorise
    if: github.event.issue.pull_request && contains(github.event.comment.body, '/system1')
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
      pull-requests: write # The reaction.
    outputs:
      ref: >-
        ${{
          steps.system1.outputs.should-run == 'true'
          && (steps.system1.outputs.is-fork == 'false' && steps.system1.outputs.head-sha || github.sha)
          || ''
        }}
      split: ${{ steps.system1.outputs.split }}
    steps:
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
          mode: command
          # generated: with (make generate)
          # end generated
