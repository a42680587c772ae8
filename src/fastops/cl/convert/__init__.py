"""copy and strided_slice into another dtype."""
