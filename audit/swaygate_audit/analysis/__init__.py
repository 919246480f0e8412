"""What ratings show: reports, validations, comparisons, calibrations and patterns."""
