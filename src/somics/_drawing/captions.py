"""What quantities are called in pictures."""

from somics._core.matrix import ValueKind

# A mean of the values of `at_common_depth`.
MEAN_NAMES = {
    ValueKind.COUNTS: "mean count at median depth",
    ValueKind.LINEAR: "mean value at median depth",
    ValueKind.LOG: "mean log value",
    ValueKind.SIGNED: "mean value",
}
