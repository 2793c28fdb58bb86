# Ruby loads RubyGems before what RUBYOPT asks for, and collects garbage on the way.
require_relative "../keep_name"

candidates = $LOAD_PATH.map { |folder| File.expand_path("rubygems.rb", folder) }
real = candidates.find { |path| File.file?(path) && !File.identical?(path, __FILE__) }
require real if real
