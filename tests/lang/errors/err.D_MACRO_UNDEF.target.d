BEGIN /pid == $target/ { }
