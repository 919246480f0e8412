"""Where an audit runs: in this process, in a provider's batches, or on Dask."""
