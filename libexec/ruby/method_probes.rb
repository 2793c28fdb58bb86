# Ruby fires its method probes only while a TracePoint asks for the same events.
#
# RUBYOPT reaches every descendant of the command, so DTRACY_RUBY_PID names the one process that is
# traced, or is empty if all are.
if [nil, "", $$.to_s].include?(ENV["DTRACY_RUBY_PID"])
  # A hook for a thread that has ended turns the probes on in all threads, and never runs its block.
  TracePoint.new(:call, :return) {}.enable(target_thread: Thread.new {}.join)
end
