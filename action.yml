name: Swaygate
description: Fail the job unless the deployment passes Swaygate's release gate.

inputs:
  file:
    description: The request or policy file, in JSON, YAML or TOML.
    required: false
    default: swaygate.yaml
  server:
    description: A Swaygate server's URL. Without one, the check runs in the job.
    required: false
  api-key:
    description: The key to send to the server.
    required: false
  report:
    description: Audits' folders or report.json files, one a line and one for each source.
    required: false
  baseline:
    description: The reports that max_increase checks compare with, in the same way.
    required: false
  release:
    description: The release file, which the evidence must be about and the certificate signs.
    required: false
  out:
    description: >-
      With this folder, the action gathers the evidence itself, by `swaygate run`, and leaves
      certificate.json and summary.md there. Give SWAYGATE_JUDGE, any SWAYGATE_FALLBACK_JUDGE,
      their URLs and the models' keys in `env`.
    required: false
  current:
    description: With `out`, the release file of what is live.
    required: false
  logs:
    description: With `out`, the conversations to replay or audit, one path a line.
    required: false
  subject:
    description: The released file or folder, whose digest the certificate holds.
    required: false
  envelope:
    description: Where to write the signed certificate.
    required: false
  junit:
    description: Where to write JUnit XML.
    required: false

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.12"
        update-environment: false
    # A release that did not pass takes more proof the next time, on a new runner too.
    # Each job of a matrix goes on from its own count.
    - id: job
      if: inputs.out
      shell: bash
      env:
        JOB: ${{ github.job }} ${{ toJSON(matrix) }} ${{ inputs.out }}
      run: echo "key=swaygate-attempts-$(cksum <<< "$JOB" | cut -d " " -f 1)-" >> "$GITHUB_OUTPUT"
    - id: attempts
      if: inputs.out
      uses: actions/cache/restore@v6
      with:
        path: ${{ env.SWAYGATE_HOME || '~/.swaygate' }}/attempts
        key: ${{ steps.job.outputs.key }}${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: |
          ${{ steps.job.outputs.key }}
          swaygate-attempts-
    # Inputs reach the script as variables, so that none is ever read as shell code.
    - shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        FILE: ${{ inputs.file }}
        SERVER: ${{ inputs.server }}
        SWAYGATE_API_KEY: ${{ inputs.api-key }}
        REPORT: ${{ inputs.report }}
        BASELINE: ${{ inputs.baseline }}
        RELEASE: ${{ inputs.release }}
        OUT: ${{ inputs.out }}
        CURRENT: ${{ inputs.current }}
        LOGS: ${{ inputs.logs }}
        SUBJECT: ${{ inputs.subject }}
        ENVELOPE: ${{ inputs.envelope }}
        JUNIT: ${{ inputs.junit }}
      run: |
        # This Python looks for its library under /opt/hostedtoolcache, which containers and many
        # self-hosted runners lack. setup-python would mend that only by changing the caller's job.
        if [ "$RUNNER_OS" = Linux ]; then
          export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        fi
        flags=()
        add_each_line() {
          while read -r path; do
            if [ -n "$path" ]; then flags+=("--$1=$path"); fi
          done <<< "$2"
        }
        add_each_line report "$REPORT"
        add_each_line baseline "$BASELINE"
        add_each_line logs "$LOGS"
        # Each command refuses the other's inputs, so none is silently ignored.
        if [ -n "$OUT" ]; then command=run; else command=check; fi
        "$PYTHON" "$GITHUB_ACTION_PATH/run.py" "$command" \
          ${OUT:+"--out=$OUT"} \
          ${CURRENT:+"--current=$CURRENT"} \
          ${SERVER:+"--server=$SERVER"} \
          "${flags[@]}" \
          ${RELEASE:+"--release=$RELEASE"} \
          ${SUBJECT:+"--subject=$SUBJECT"} \
          ${ENVELOPE:+"--out=$ENVELOPE"} \
          ${JUNIT:+"--junit=$JUNIT"} \
          -- "$FILE"
    - if: always() && inputs.out
      uses: actions/cache/save@v6
      with:
        path: ${{ env.SWAYGATE_HOME || '~/.swaygate' }}/attempts
        key: ${{ steps.attempts.outputs.cache-primary-key }}
