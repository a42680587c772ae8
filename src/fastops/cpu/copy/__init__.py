"""copy and strided_slice."""
