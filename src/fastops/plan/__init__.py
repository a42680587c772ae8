"""Shape, stride and mask inference in pure Python, shared by both back ends."""
