//go:build !linux

package daemon

// openForWriting cannot be told here: only Linux has leases.
func openForWriting(string) bool { return false }
