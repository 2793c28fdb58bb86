# Ruby loads RubyGems before what RUBYOPT asks for, and by then has called methods and collected
# garbage. So this stands in for it.
real = $LOAD_PATH.map { |folder| File.expand_path("rubygems.rb", folder) }
                 .find { |path| File.file?(path) && !File.identical?(path, __FILE__) }
require_relative "../switches"
require real if real
