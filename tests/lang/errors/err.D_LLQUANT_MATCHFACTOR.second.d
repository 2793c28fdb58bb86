BEGIN { @h = llquantize(1, 2, 0, 3, 2); @h = llquantize(1, 4, 0, 3, 2); }
