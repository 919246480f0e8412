name: Release gate
on: [push]
permissions:
  contents: read
jobs:
  swaygate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      # In your own repository, name Swaygate's: OWNER/swaygate@COMMIT
      - uses: ./
        with:
          file: examples/reset-15.json
          # For a policy with evidence checks, such as the swaygate.yaml that `swaygate init` writes:
          # report: |
          #   audit
          #   simulation
          # subject: weights
          server: ${{ vars.SWAYGATE_SERVER }}
          api-key: ${{ secrets.SWAYGATE_API_KEY }}
          envelope: certificate.json
      - uses: actions/upload-artifact@v5
        if: always()
        with:
          name: certificate
          path: certificate.json
