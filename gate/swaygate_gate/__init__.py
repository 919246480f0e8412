"""The gate: requests and policies, evidence, signing and verifying. It has no HTTP and no SQL."""
