include runtime/bpf/local.mk
include runtime/output/local.mk
include runtime/target/local.mk
