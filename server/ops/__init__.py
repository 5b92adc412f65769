"""What an operator sees and steers: figures, questions to every node, draining and overload."""
