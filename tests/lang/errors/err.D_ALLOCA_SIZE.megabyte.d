BEGIN { alloca(1 << 20); }
