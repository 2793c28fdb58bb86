BEGIN { @h = lquantize(1, 0, 1000000, 1); }
