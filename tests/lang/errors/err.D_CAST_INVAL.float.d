BEGIN { trace((double)pid); }
