package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/pgmoat/pgmoat/internal/eventlog"
)

// successorTime is how long a new process has to start.
const successorTime = time.Minute

// Drain fails /readyz, so that a load balancer sends its clients elsewhere, and goes on serving.
func (d *Daemon) Drain() {
	if !d.draining.Swap(true) {
		d.announceEvent(eventlog.New(eventlog.Draining, "pgmoat fails /readyz from now on, and goes on serving"))
	}
}

// Upgrade hands the ports to a new process of the installed program. This one
// then serves only the clients that it has, until [Daemon.Retired]. If the new
// one does not start, an event says why and nothing changes. It must not overlap [Daemon.Stop].
func (d *Daemon) Upgrade() {
	if d.handedOver {
		d.options.Diagnostics.Warn("this process has already handed its ports on: signal the newest one")
		return
	}
	// The new process starts from all that this one has learned, and alone writes it from then on.
	d.stateWriters.stop()
	pid, err := d.startSuccessor()
	if err != nil {
		d.keepState()
		e := eventlog.New(eventlog.UpgradeFailed, "pgmoat was not upgraded, and the old process goes on")
		e.Failed, e.Reason = true, err.Error()
		d.announceEvent(e)
		return
	}
	d.handedOver = true
	notifySystemd("MAINPID=" + strconv.Itoa(pid))
	d.listener.Close()
	d.admin.handOver()
	limit := d.guard.Rules().Policy.UpgradeTimeout
	d.announceEvent(eventlog.New(eventlog.Upgraded,
		fmt.Sprintf("pgmoat handed its ports to process %d, and serves the clients that it has for up to %s", pid, limit)))
	d.background.run(func(ctx context.Context) {
		if rest(ctx, limit) {
			d.retire()
		}
	})
}

// Retired is closed when a process that has handed its ports on should stop:
// its last client has gone, or upgrade_timeout has passed.
func (d *Daemon) Retired() <-chan struct{} { return d.retired }

func (d *Daemon) startSuccessor() (pid int, err error) {
	underSystemd := os.Getenv("NOTIFY_SOCKET") != ""
	switch self := os.Getpid(); {
	case self == 1:
		return 0, errors.New("pgmoat is its container's first process, whose end would end the new one too: replace the container")
	case os.Getenv("SYSTEMD_EXEC_PID") == strconv.Itoa(self) && !underSystemd:
		return 0, errors.New("systemd would not follow the new process: give the unit Type=notify, and restart it once")
	}
	report, reporter, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer report.Close()
	successor := exec.Command(os.Args[0], os.Args[1:]...)
	if underSystemd {
		successor.SysProcAttr = asSibling()
	}
	if err := d.startWithPorts(successor, reporter); err != nil {
		return 0, err
	}
	go func() { _ = successor.Wait() }() // it outlives us, unless it fails
	_ = report.SetReadDeadline(time.Now().Add(successorTime))
	text, err := io.ReadAll(report)
	if string(text) == reportReady {
		return successor.Process.Pid, nil
	}
	_ = successor.Process.Kill() // it may have ended
	switch {
	case err != nil:
		return 0, fmt.Errorf("%s was not ready within %s", successor.Path, successorTime)
	case len(text) == 0:
		return 0, fmt.Errorf("%s ended before it was ready: see its standard error", successor.Path)
	}
	return 0, errors.New(string(text))
}

// startWithPorts closes our copies of the files, reporter too.
func (d *Daemon) startWithPorts(successor *exec.Cmd, reporter *os.File) error {
	defer reporter.Close()
	ports := []port{d.listener}
	if d.admin != nil {
		ports = append(ports, d.admin.listener)
	}
	successor.Stdout, successor.Stderr, successor.ExtraFiles = os.Stdout, os.Stderr, []*os.File{reporter}
	var addresses []string
	for _, p := range ports {
		file, err := p.file()
		if err != nil {
			return err
		}
		defer file.Close()
		successor.ExtraFiles, addresses = append(successor.ExtraFiles, file), append(addresses, p.address)
	}
	successor.Env = append(os.Environ(), handoverVariable+"="+strings.Join(addresses, " "))
	return successor.Start()
}
