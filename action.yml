name: Swaygate
description: Fail the job unless the deployment passes Swaygate's release gate.

inputs:
  file:
    description: The request, in JSON, YAML or TOML.
    required: true
  server:
    description: A Swaygate server's URL. Without one, the check runs in the job.
    required: false
  api-key:
    description: The key to send to the server.
    required: false
  report:
    description: An audit's report.json, for the policy's evidence checks.
    required: false
  baseline:
    description: The report that max_increase checks compare with.
    required: false
  subject:
    description: The released file, whose digest the certificate holds.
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
        "$PYTHON" "$GITHUB_ACTION_PATH/run.py" check \
          ${SERVER:+"--server=$SERVER"} \
          ${REPORT:+"--report=$REPORT"} \
          ${BASELINE:+"--baseline=$BASELINE"} \
          ${SUBJECT:+"--subject=$SUBJECT"} \
          ${ENVELOPE:+"--out=$ENVELOPE"} \
          ${JUNIT:+"--junit=$JUNIT"} \
          -- "$FILE"
