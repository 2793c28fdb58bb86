BEGIN { n = 1; trace(&n); }
