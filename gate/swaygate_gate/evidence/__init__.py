"""What an audit's counts prove about a rate. Nothing is imported here, as scipy is slow to load."""
