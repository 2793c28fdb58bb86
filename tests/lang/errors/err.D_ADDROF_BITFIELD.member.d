struct { int b : 2; } s;
BEGIN { trace(&s.b); }
