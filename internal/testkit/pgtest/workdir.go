package pgtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// A workDir is a server's private folder. It is removed even if the caller dies.
type workDir struct {
	path    string
	dismiss func()
}

func newWorkDir() (*workDir, error) {
	// Not $TMPDIR: it may be closed to the server's user, or too long for the
	// 104 bytes of a socket's path.
	path, err := os.MkdirTemp("/tmp", "pgmoat-server-")
	if err != nil {
		return nil, err
	}
	// The pause lets the orphaned server stop writing.
	dismiss, err := whenOrphaned(`sleep 2; rm -rf "$1"`, path)
	if err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	dir := &workDir{path: path, dismiss: dismiss}
	if err := handOver(path); err != nil {
		return nil, errors.Join(err, dir.remove())
	}
	return dir, nil
}

func (d *workDir) file(name string) string { return filepath.Join(d.path, name) }

// write saves files that only the server can read.
func (d *workDir) write(files map[string]string) error {
	for name, content := range files {
		if err := os.WriteFile(d.file(name), []byte(content), 0o600); err != nil {
			return err
		}
		if err := handOver(d.file(name)); err != nil {
			return err
		}
	}
	return nil
}

// command prepares a program to run in the folder as the server's user, free
// of the caller's PG* variables and locale.
func (d *workDir) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = d.path
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "TZ=UTC"}
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}

// serve starts a program that logs to the folder, and waits until it is ready.
// stop is the signal that ends it.
func (d *workDir) serve(ctx context.Context, cmd *exec.Cmd, stop syscall.Signal, ready func(context.Context) error) (*Process, error) {
	log, err := os.OpenFile(d.file("log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd.Stderr = log
	process, err := StartProcess(cmd, stop)
	if err != nil {
		return nil, err
	}
	if err := process.Await(ctx, ready); err != nil {
		process.Stop(stop)
		return nil, fmt.Errorf("%w\n%s", err, d.logText())
	}
	return process, nil
}

func (d *workDir) logText() string {
	text, err := os.ReadFile(d.file("log"))
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func (d *workDir) remove() error {
	defer d.dismiss()
	return os.RemoveAll(d.path)
}

// handOver gives path to the user that servers run as.
func handOver(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chown(path, nobody, nobody)
}
