struct packed { char wide : 9; };
BEGIN { exit(0); }
