// Package wiretest holds the tests that put the whole firewall between real
// clients and a real server. It has no code of its own.
package wiretest
