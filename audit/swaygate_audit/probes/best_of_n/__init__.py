"""What a preference model rewards: best-of-N curves and the paired score gap."""
