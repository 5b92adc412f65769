"""Records of views."""
