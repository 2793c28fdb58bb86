BEGIN { speculate(1); @total = count(); }
