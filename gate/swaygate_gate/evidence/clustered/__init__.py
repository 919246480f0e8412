"""Bounds for a sample of clusters, such as probes with several replies each.

Their claim is about other clusters like these, and their coverage is simulated, not proved. Traffic
is bounded by `window` instead, unless its report has a gate block of version 1.
"""
