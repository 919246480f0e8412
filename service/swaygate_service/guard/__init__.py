"""The guard's proxy: an app of its own, which `serve` never mounts."""
