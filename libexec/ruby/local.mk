rubyhelperdir = $(pkglibexecdir)/ruby
dist_rubyhelper_DATA = libexec/ruby/method_probes.rb
