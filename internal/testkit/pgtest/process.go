package pgtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"
)

const (
	// nobody is the user and group that servers run as when the caller is
	// root, which PostgreSQL and PgBouncer both refuse to be.
	nobody = 65534

	startTimeout = 60 * time.Second
	stopTimeout  = 15 * time.Second
	pollInterval = 10 * time.Millisecond
)

// Go raises its own soft limit on open files, but gives children the old one,
// often 1,024, unless the program sets a limit itself. PgBouncer needs more.
func init() {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) == nil {
		_ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit) // it is the limit in force
	}
}

// A Process is a background program that does not outlive this one, even if
// this one is killed. It has its own process group, so a Ctrl-C reaches only
// the caller, which can then stop things in order.
type Process struct {
	cmd          *exec.Cmd
	exited       chan struct{}
	waitErr      error
	orphanSignal syscall.Signal
}

// StartProcess starts cmd. If the caller dies first, cmd is sent orphanSignal.
func StartProcess(cmd *exec.Cmd, orphanSignal syscall.Signal) (*Process, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
	if err := cmd.Start(); err != nil {
		return nil, explainStart(cmd, err)
	}
	dismiss, err := whenOrphaned(`kill -"$1" "$2"`, strconv.Itoa(int(orphanSignal)), strconv.Itoa(cmd.Process.Pid))
	if err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	p := &Process{cmd: cmd, exited: make(chan struct{}), orphanSignal: orphanSignal}
	go func() {
		p.waitErr = cmd.Wait()
		dismiss()
		close(p.exited)
	}()
	return p, nil
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Exited is closed once the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Stop sends sig and waits for the process to end, killing it if it lingers.
// Stopping a process that has ended does nothing.
func (p *Process) Stop(sig syscall.Signal) {
	_ = p.cmd.Process.Signal(sig) // fails only if it has ended
	select {
	case <-p.exited:
	case <-time.After(stopTimeout):
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
}

// Await polls ready until it succeeds, the process ends, or a minute passes.
func (p *Process) Await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	name := filepath.Base(p.cmd.Path)
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return errors.Join(fmt.Errorf("%s ended before it was ready", name), p.waitErr)
		case <-ctx.Done():
			return fmt.Errorf("%s was not ready: %w; last try: %w", name, ctx.Err(), err)
		case <-time.After(pollInterval):
		}
	}
}

// Listening returns a check for [Process.Await] that addr accepts connections.
func Listening(addr string) func(context.Context) error {
	return func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}

// FreeAddr returns a loopback address that was free a moment ago.
func FreeAddr(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", fmt.Errorf("finding a free port: %w", err)
	}
	return listener.Addr().String(), listener.Close()
}

// whenOrphaned has a shell run script if this process dies before calling
// dismiss. The shell reads a pipe that the kernel closes at our death, which,
// unlike Linux's parent-death signal, also works on macOS.
func whenOrphaned(script string, args ...string) (dismiss func(), err error) {
	args = append([]string{"-c", "read -r dismissed || { " + script + "; }", "sh"}, args...)
	cmd := exec.CommandContext(context.Background(), "/bin/sh", args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting a watchdog: %w", err)
	}
	return sync.OnceFunc(func() {
		_, _ = io.WriteString(pipe, "\n") // a watchdog that is gone needs no dismissal
		_ = cmd.Wait()
	}), nil
}

func explainStart(cmd *exec.Cmd, err error) error {
	if errors.Is(err, os.ErrPermission) && cmd.SysProcAttr.Credential != nil {
		return fmt.Errorf("%w: under root, servers run as user %d, so install them in a folder that everyone can read", err, nobody)
	}
	return err
}
