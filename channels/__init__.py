"""Getting events to the subscribers on this node, in order."""
