// Package modeltest holds one test and no code. The test has random actors run
// random administrative operations on two tenants, through the public API, and
// holds the gateway to a simple model after each.
//
// The seed is fixed. To search further, with a random one:
//
//	go test ./internal/test/modeltest -rapid.seed=0 -rapid.checks=2000
//
// A failure is shrunk to a short sequence, whose steps are the lines with "=>".
// With -v, a pass prints how often each situation of interest arose.
package modeltest
