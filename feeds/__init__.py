"""Reading: pages of what a caller may see."""
