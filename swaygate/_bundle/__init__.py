"""What an auditor is given: a certificate, the means to verify it, and a page about it."""
