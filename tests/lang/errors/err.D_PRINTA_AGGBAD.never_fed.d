BEGIN { printa(@total); }
