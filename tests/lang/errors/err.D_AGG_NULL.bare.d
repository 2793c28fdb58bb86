BEGIN { @total; }
