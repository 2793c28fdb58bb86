BEGIN /execname == 5/ { }
