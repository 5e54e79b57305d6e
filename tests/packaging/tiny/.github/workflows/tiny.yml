on:
  workflow_dispatch:
    inputs:
      exit-with: {type: number, default: 9}
  workflow_call:
    inputs:
      exit-with: {type: number}
      environment: {type: string}
    secrets:
      api-key: {required: false}

jobs:
  plan:
    runs-on: ubuntu-latest
    outputs:
      shards: ${{ steps.plan.outputs.shards }}
    steps:
      - id: plan
        run: echo 'shards=[1,2]' >> "$GITHUB_OUTPUT"
  work:
    needs: plan
    runs-on: ubuntu-latest
    environment: ${{ inputs.environment }}
    concurrency:
      group: work-${{ matrix.shard }}
      queue: max
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.plan.outputs.shards) }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/checkout@v7
        with:
          repository: ${{ job.workflow_repository }}
          ref: ${{ job.workflow_sha }}
          path: .action
      - id: action
        uses: ./.action
        with:
          api-key: ${{ secrets.api-key }}
          exit-with: ${{ inputs.exit-with }}
          shard: ${{ matrix.shard }}
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: part-${{ matrix.shard }}
          path: ${{ steps.action.outputs.artifact-dir }}
  gather:
    needs: work
    permissions:
      actions: read
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: part-*
          merge-multiple: true
          path: parts
      - uses: actions/download-artifact@v8
        with:
          name: part-2
          github-token: ${{ github.token }}
          path: fetched
      - run: echo "gathered $(cat parts/1.txt) and $(cat parts/2.txt), fetched $(cat fetched/2.txt)"
