# Ruby 3.1 lets the collector free the name of its hidden class RubyVM::FrozenCore, and the cmethod
# probes then read it. This keeps the name alive, so it must run before the first collection.
names = ObjectSpace.each_object(String).select { |text| text == "RubyVM::FrozenCore" }
RubyVM.instance_variable_set(:@kept_for_dtracy, names)
