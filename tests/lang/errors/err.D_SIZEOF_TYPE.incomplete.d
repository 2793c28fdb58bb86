BEGIN { trace(sizeof(struct nowhere_defined)); }
