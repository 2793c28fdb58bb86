# Like workload.c, on Ruby: reads a number of steps, does them, and prints the nanoseconds.
class Calls
  def step(number) = number + 1
end

calls = Calls.new
$stdout.sync = true
$stdin.each_line do |line|
  start = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
  line.to_i.times { |number| calls.step(number) }
  puts Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond) - start
end
