BEGIN { trace(09); }
