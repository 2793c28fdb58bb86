BEGIN { @total = 5; }
