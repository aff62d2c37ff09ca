//go:build !linux

package daemon

import "syscall"

// openForWriting cannot be told here: only Linux has leases.
func openForWriting(string) bool { return false }

// asSibling has no use here: only Linux has systemd.
func asSibling() *syscall.SysProcAttr { return nil }
