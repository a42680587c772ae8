"""copy and strided_slice into another dtype, and the stage that other movers share."""
