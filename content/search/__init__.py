"""Search: what is indexed of a post, and what a query asks of the index."""
