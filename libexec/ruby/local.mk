rubyhelperdir = $(pkglibexecdir)/ruby
dist_rubyhelper_DATA = libexec/ruby/keep_name.rb libexec/ruby/method_probes.rb
rubyearlydir = $(rubyhelperdir)/early
dist_rubyearly_DATA = libexec/ruby/early/rubygems.rb
