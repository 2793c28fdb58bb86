rubyhelperdir = $(pkglibexecdir)/ruby
dist_rubyhelper_DATA = libexec/ruby/switches.rb
rubyearlydir = $(rubyhelperdir)/early
dist_rubyearly_DATA = libexec/ruby/early/rubygems.rb
