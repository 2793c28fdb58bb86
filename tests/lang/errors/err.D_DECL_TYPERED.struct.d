struct twice { int a; }; struct twice { int a; };
BEGIN { exit(0); }
