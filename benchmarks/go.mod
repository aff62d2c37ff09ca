module github.com/pgmoat/pgmoat/benchmarks

go 1.26.0

require github.com/corazawaf/libinjection-go v0.3.7
