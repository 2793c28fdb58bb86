# Readies Ruby's probes. dtracy -c has this loaded before anything else.

# Ruby 3.1 lets the collector free the name of its hidden class RubyVM::FrozenCore, and the cmethod
# probes then read it. So this must run before the first collection, and must not cause it.
was_disabled = GC.disable
wanted = "RubyVM::FrozenCore"
names = ObjectSpace.each_object(String).select { |text| text == wanted }
RubyVM.instance_variable_set(:@kept_for_dtracy, names)
GC.enable unless was_disabled

# The method probes fire only while a TracePoint asks for the same events. The command's children
# load this file too, so the variable has the pid that is traced, or is empty if all are.
if ["", $$.to_s].include?(ENV["DTRACY_RUBY_METHODS"])
  # A hook for a thread that has ended turns the probes on in all threads, and never runs its block.
  TracePoint.new(:call, :return) {}.enable(target_thread: Thread.new {}.join)
end
