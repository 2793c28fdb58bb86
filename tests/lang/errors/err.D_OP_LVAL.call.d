BEGIN { rand() = 1; }
