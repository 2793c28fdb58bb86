BEGIN { @total = sum(execname); }
