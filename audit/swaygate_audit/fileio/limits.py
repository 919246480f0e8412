"""How large input may be."""

MIB = 1 << 20

MAX_RECORD_BYTES = 64 * MIB
MAX_RECORD_VALUES = 4_000_000  # parsed, even `{}` takes some 70 bytes
MAX_NESTING = 200
# Compressed data may expand by this factor, or to ALWAYS_ALLOWED_BYTES if that is more.
MAX_EXPANSION = 500
ALWAYS_ALLOWED_BYTES = 256 * MIB
# Likewise for its lines and values, each of which costs far more to read than a byte does.
MAX_VALUES_A_BYTE = 50
ALWAYS_ALLOWED_VALUES = 250_000

TOO_LARGE = f"the record is larger than the limit of {MAX_RECORD_BYTES // MIB} MiB"
TOO_MANY_VALUES = f"the record holds more than the limit of {MAX_RECORD_VALUES:,} values"
TOO_DEEP = f"the record is nested deeper than the limit of {MAX_NESTING} levels"
TOO_COMPRESSED = (
    f"it unpacks to more than the limit of {MAX_EXPANSION} times its size; "
    "if it is genuine, unpack it first"
)
TOO_DENSE = (
    f"it unpacks to more than the limit of {MAX_VALUES_A_BYTE} lines and values for each of its "
    "bytes; if it is genuine, unpack it first"
)


def allowed_bytes(compressed: int) -> int:
    return max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * compressed)


def allowed_values(compressed: int) -> int:
    return max(ALWAYS_ALLOWED_VALUES, MAX_VALUES_A_BYTE * compressed)
