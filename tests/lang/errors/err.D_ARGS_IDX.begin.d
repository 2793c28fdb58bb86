BEGIN { trace(args[3]); }
