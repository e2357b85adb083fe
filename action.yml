name: logtriage
description: After a job has failed, write the root cause from the cluster or from saved logs to the job's summary.
inputs:
  namespace:
    description: The namespace to collect with the job's kubectl. By default, all of them.
    default: ""
  paths:
    description: Files, folders or archives to read instead of a cluster, one to a line.
    default: ""
  release:
    description: The tag of the release to download, unless logtriage is on PATH. By default, the latest.
    default: ""
outputs:
  exit-code:
    description: 0 if nothing is open, 1 for an open incident, 3 if some input could not be read.
    value: ${{ steps.triage.outputs.exit-code }}
runs:
  using: composite
  steps:
    - id: triage
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/release/action.sh"
      env:
        NAMESPACE: ${{ inputs.namespace }}
        PATHS: ${{ inputs.paths }}
        RELEASE: ${{ inputs.release }}
        REPOSITORY: ${{ github.action_repository }}
        GH_TOKEN: ${{ github.token }}
