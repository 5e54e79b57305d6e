name: System One evaluation
description: Evaluate a decision model's routing and tool-call screening under a fixed budget.
branding:
  icon: check-circle
  color: blue

# No input but the token has a default here, so that system1.toml can fill what is left empty.
inputs:
  # generated: inputs (make generate)
  mode:
    description: "What to do. One of run, check, command, claim, merge, record, compare. Default: `run`."
  api-key:
    description: "The provider's key. Pass a secret."
  github-token:
    description: "Reads artifacts, and writes the comment and the ledger."
    default: ${{ github.token }}
  pr-number:
    description: "The pull request to comment on. Default: the event's, or the branch's."
  freeze-run-id:
    description: "Take the freeze only from this workflow run's artifact."
  reuse-answers:
    description: "In development, send only the requests that have no stored answer. Default: `true`."
  artifact-detail:
    description: "aggregate publishes nothing per case. One of cases, aggregate. Default: `cases`."
  report-recipient:
    description: "An age public key. The full report joins the artifact, encrypted to it."
  template:
    description: "Your own summary template. A pull request gets its base branch's."
  commit-status:
    description: "Set a commit status that carries the floors."
  ledger-repository:
    description: "OWNER/NAME of the repository that holds the ledger. Default: this one."
  ledger-branch:
    description: "The ledger's branch. Default: `system1-ledger`."
  ledger-token:
    description: "Writes the ledger. Default: github-token."
  allow-any-branch:
    description: "Allow held-out runs and baseline changes off the default branch."
  subject-install:
    description: "A project folder or requirements file to install for your subject, such as `.[agent]`."
  drift-issue:
    description: "After an audit, open, update or close the drift issue."
  drift-interval-days:
    description: "Days between scheduled audits, to tell when one was missed. Default: `7`."
  shards:
    description: "For claim and merge: how many shards the run has. Default: `1`."
  compare:
    description: "For compare: suites of this workflow run, or report files ending in .json. One on each line."
  measurements:
    description: "For record: the file to propose a change to. Default: `measurements.json`."
  name:
    description: "Tells several suites in one repository apart. Default: `default`."
  corpus:
    description: "A corpus file, or a bundled name. Default: `system1-v1`."
  provider:
    description: "The service to ask. Default: finic, and none for a hook. One of finic, systemone, openai-chat, openai-decisions, local, none."
  model:
    description: "The model to ask. Default: the provider's usual one."
  risk-threshold:
    description: "Block a call at or above this probability. Default: `0.5`."
  ask-threshold:
    description: "Ask a person from this probability up to the risk threshold. Default: never."
  route-minimum:
    description: "Below this probability, fall back to powerful. Default: `0.6`."
  input-usd-per-million:
    description: "Price of input tokens. Default: the provider's, if it is known."
  output-usd-per-million:
    description: "Price of output tokens, reasoning included. Default: 0; for chat, unknown."
  probability-from:
    description: "Where a chat model's probability comes from. One of logprobs, stated. Default: `logprobs`."
  max-output-tokens:
    description: "The most that a chat model may write."
  token-limit-name:
    description: "max_tokens or max_completion_tokens. Default: by host."
  reasoning-effort:
    description: "For a chat model, such as none or low."
  context-tokens:
    description: "A chat server's context size, to notice a cut prompt."
  seed:
    description: "Shuffles the case order. Default: `20261027`."
  max-attempts:
    description: "Attempts for each case. Retries use spare budget. Default: `1`."
  repeats:
    description: "Ask every case this often, to measure noise. Default: `1`."
  subject:
    description: "Your own router and guard, as module:factory. Default: the built-in ones."
  max-requests-per-case:
    description: "The most that your own guard may send for a case. Default: `4`."
  probes:
    description: "Also ask variants that should not change the answer."
  probe:
    description: "A probe to ask, by name, or all. One on each line."
  publish-tools:
    description: "A tool whose name may be published with traffic's counts. One on each line."
  max-requests:
    description: "The budget: HTTP attempts, failures and retries included. Default: `12`."
  max-usd:
    description: "The most that this run may cost, in US dollars."
  max-rate:
    description: "Requests per second; 0 is unlimited. Default: 4, and 0 for local."
  concurrency:
    description: "Cases in flight at once. Default: 1, and the cores for a hook."
  timeout:
    description: "Seconds for a whole request, or for a hook. Default: `60`."
  shard:
    description: "I/N: run one of N parts of the cases, budget and rate."
  split:
    description: "Which cases to evaluate. One of development, heldout, audit, traffic. Default: `development`."
  hook:
    description: "The command of a coding agent's hook, to judge as the guard."
  hook-settings:
    description: "An agent's settings file, to judge its rules and hooks. One on each line."
  hook-agent:
    description: "Whose protocol the hook speaks. Default: the file's, or claude."
  hook-silence:
    description: "What it means when a hook has no opinion. One of allow, ask, block. Default: `allow`."
  hook-map:
    description: "TOOL=NAME,ARGUMENT=NAME: rename a call for the hook. One on each line."
  hook-files:
    description: "Other files that a hook reads, in the project or below ~/. One on each line."
  agent-version:
    description: "[AGENT=]X.Y.Z: the release that decides the rules. One on each line."
  agent-mode:
    description: "[AGENT=]MODE: judge this mode in place of the file's. One on each line."
  agent-path:
    description: "[AGENT=]PATH: a copy of the agent, so none is installed. One on each line."
  base-url:
    description: "The provider's address. Default: its public one."
  extra-body:
    description: "More fields for a chat request, as JSON."
  allow-paid:
    description: "Agree to send requests that carry a key."
  config:
    description: "The settings file. Default: system1.toml, if there is one."
  freeze-from:
    description: "A file to freeze from. Default: a stored artifact, then the ledger."
  baseline:
    description: "The report to compare with. Default: the base branch's or the ledger's."
  reuse:
    description: "An earlier report whose matching answers are taken for free."
  variants:
    description: "A file of your own variants of cases, such as paraphrases."
  stop-early:
    description: "Stop once no remaining answer could meet a floor."
  accept-baseline:
    description: "Make this audit run the new drift baseline."
  second-look:
    description: "Run used held-out cases again, for this reason. Every output shows it."
  monthly-max-requests:
    description: "A cap on the requests of all runs in a month (UTC)."
  monthly-max-usd:
    description: "A cap on the cost of all runs in a month (UTC)."
  resume:
    description: "Finish a held-out run that died in another workflow run."
  retry-failed:
    description: "In a re-run or a resumed run, send failed and in-flight cases again."
  state:
    description: "Keep the ledger in this folder of a self-hosted runner, and not on a branch."
  # end generated

outputs:
  status:
    description: >-
      complete, stopped, interrupted, aborted, refused or skipped; or checked, authorised, claimed,
      compared or recorded.
  http-attempts:
    description: Requests sent, failures and retries included.
  estimated-cost-usd:
    description: What the caps count, and not a bill. Empty if the price is unknown.
  comment-url:
    description: The pull request comment, if one was posted.
  artifact-name:
    description: system1-NAME-SPLIT, and for a shard system1-NAME-SPLIT-shard-I-of-N.
  artifact-dir:
    description: The folder to upload under that name, relative to the workspace.
  report-file:
    description: >-
      The full report, relative to RUNNER_TEMP. It holds request ids: do not upload it.
  should-run:
    description: "From command: true if the comment may start a run, else false."
  split:
    description: "From command: the split that was asked for."
  pr-number:
    description: The pull request, if there is one.
  head-sha:
    description: >-
      The commit that is measured; from command, the head when the comment was written.
  is-fork:
    description: true if a fork supplies the input, else false.
  shard-list:
    description: "From claim: a JSON list for a matrix, such as [\"1/2\", \"2/2\"]."
  issue-url:
    description: The drift issue, if one was opened, updated or closed.
  proposal-url:
    description: "From record: the pull request that proposes the measurements."

runs:
  using: docker
  image: Dockerfile
