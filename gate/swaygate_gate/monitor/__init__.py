"""Testing reports from production against what a certificate claims. No I/O."""
