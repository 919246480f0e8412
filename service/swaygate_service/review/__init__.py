"""The review screen: a separate app on loopback, which `serve` never mounts."""
