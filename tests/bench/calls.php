<?php
// Like workload.c, on PHP: reads a number of steps, does them, and prints the nanoseconds.
class Calls {
    function step($number) { return $number + 1; }
}

$calls = new Calls;
while (($line = fgets(STDIN)) !== false) {
    $start = hrtime(true);
    for ($number = 0; $number < (int)$line; $number++)
        $calls->step($number);
    echo hrtime(true) - $start, "\n";
}
