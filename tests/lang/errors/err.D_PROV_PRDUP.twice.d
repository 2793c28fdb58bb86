provider shop { probe sale(); probe sale(int); };
BEGIN { exit(0); }
