"""The objects that users hold. Each method is a thin call to a lower layer."""
