package pgtest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
)

// FirewallOptions say how to run `pgmoat serve`.
type FirewallOptions struct {
	// Program defaults to the pgmoat beside the running program.
	Program string
	// Addr defaults to a free one.
	Addr string
	// Args follow the ones that give the addresses.
	Args []string
	// Env defaults to [CleanEnviron], so that no PGMOAT_* variable has a say.
	Env []string
	// Files are written to a private folder. One named policy.yaml is the policy.
	Files map[string]string
	// Events receives standard output, all of it by the time [Front.Stop] returns.
	Events io.Writer
}

// StartFirewall starts the real program in front of upstream. Its diagnostics are [Front.LogText].
func StartFirewall(ctx context.Context, upstream string, options FirewallOptions) (*Front, error) {
	if options.Program == "" {
		self, err := os.Executable()
		if err != nil {
			return nil, err
		}
		options.Program = filepath.Join(filepath.Dir(self), "pgmoat")
	}
	if _, err := exec.LookPath(options.Program); err != nil {
		return nil, fmt.Errorf("%w: run `make build`, which puts pgmoat beside pgmoat-lab", err)
	}
	if options.Env == nil {
		options.Env = CleanEnviron()
	}

	front, err := startFront(ctx, options.Program, func(dir *workDir, addr string) (*Process, error) {
		addr = cmp.Or(options.Addr, addr)
		args := slices.Concat([]string{"serve", "--listen", addr, "--upstream", upstream}, options.Args)
		if _, ok := options.Files["policy.yaml"]; ok {
			args = append(args, "--policy", dir.file("policy.yaml"))
		}
		if err := dir.write(options.Files); err != nil {
			return nil, err
		}
		cmd := exec.CommandContext(context.WithoutCancel(ctx), options.Program, args...)
		cmd.Env, cmd.Stdout = options.Env, options.Events
		return dir.serve(ctx, cmd, syscall.SIGTERM, Listening(addr))
	})
	if err == nil {
		front.Addr = cmp.Or(options.Addr, front.Addr)
	}
	return front, err
}
