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
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false
    # Inputs reach the script as variables, so that none is ever read as shell code.
    - shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        FILE: ${{ inputs.file }}
        SERVER: ${{ inputs.server }}
        SWAYGATE_API_KEY: ${{ inputs.api-key }}
        REPORT: ${{ inputs.report }}
        BASELINE: ${{ inputs.baseline }}
        SUBJECT: ${{ inputs.subject }}
        ENVELOPE: ${{ inputs.envelope }}
        JUNIT: ${{ inputs.junit }}
      run: |
        # This Python looks for its library under /opt/hostedtoolcache, which containers and many
        # self-hosted runners lack. setup-python would mend that only by changing the caller's job.
        if [ "$RUNNER_OS" = Linux ]; then
          export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        fi
        reports=()
        add_each_line() {
          while read -r path; do
            if [ -n "$path" ]; then reports+=("--$1=$path"); fi
          done <<< "$2"
        }
        add_each_line report "$REPORT"
        add_each_line baseline "$BASELINE"
        "$PYTHON" "$GITHUB_ACTION_PATH/run.py" check \
          ${SERVER:+"--server=$SERVER"} \
          "${reports[@]}" \
          ${SUBJECT:+"--subject=$SUBJECT"} \
          ${ENVELOPE:+"--out=$ENVELOPE"} \
          ${JUNIT:+"--junit=$JUNIT"} \
          -- "$FILE"
