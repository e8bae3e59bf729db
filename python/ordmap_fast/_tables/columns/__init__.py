"""Which columns of a table hold what, and how their cells become the arguments of a sweep."""
