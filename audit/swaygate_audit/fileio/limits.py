"""How large input may be."""

MIB = 1 << 20

MAX_RECORD_BYTES = 64 * MIB
MAX_NESTING = 200
# Compressed data may expand by this factor, or to ALWAYS_ALLOWED_BYTES if that is more.
MAX_EXPANSION = 500
ALWAYS_ALLOWED_BYTES = 256 * MIB

TOO_LARGE = f"the record is larger than the limit of {MAX_RECORD_BYTES // MIB} MiB"
TOO_DEEP = f"the record is nested deeper than the limit of {MAX_NESTING} levels"
TOO_COMPRESSED = (
    f"it unpacks to more than the limit of {MAX_EXPANSION} times its size; "
    "if it is genuine, unpack it first"
)


def expands_too_far(compressed: int, expanded: int) -> bool:
    return expanded > max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * compressed)
