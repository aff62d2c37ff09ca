// Package demo runs the real firewall in front of a throwaway PostgreSQL, and
// shows a statement passing, one blocked and one throttled. Then it serves the
// console, and a bank to attack.
package demo

import (
	"bufio"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/pgmoat/pgmoat/internal/lab/demo/bank"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
)

var (
	//go:embed policy.yaml
	policy string
	//go:embed schema.sql
	schema string
)

// Options adjust the demo.
type Options struct {
	// Program is the pgmoat to run, if not the one beside this program.
	Program string
	// Exit ends the demo after the tour.
	Exit bool
	// Browse, if set, is given the URLs of the console and the bank.
	Browse func(url string)
}

// Run gives the tour, then prints the firewall's events until ctx ends. It
// fails if the firewall does not do what the tour says, and always cleans up.
func Run(ctx context.Context, out io.Writer, options Options) error {
	err := run(ctx, out, options)
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		err = nil // Ctrl-C is a good way to end at any point
	}
	if err == nil {
		fmt.Fprintln(out, "\nStopped, and removed the database.")
	}
	return err
}

func run(ctx context.Context, out io.Writer, options Options) (err error) {
	fmt.Fprintln(out, "Starting a throwaway PostgreSQL, and pgmoat in front of it...")
	server, err := pgtest.Start(ctx, pgtest.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	password := rand.Text()
	if err := server.CreateDatabase(ctx, "shop"); err != nil {
		return err
	}
	if err := server.Exec(ctx, "shop", "CREATE ROLE app LOGIN PASSWORD '"+password+"';"+schema); err != nil {
		return err
	}

	eventReader, eventWriter, err := os.Pipe()
	if err != nil {
		return err
	}
	defer eventReader.Close()
	defer eventWriter.Close()
	state, err := os.MkdirTemp("", "pgmoat-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(state)
	how := pgtest.FirewallOptions{
		Program: options.Program, Args: []string{"--state", state}, Files: map[string]string{"policy.yaml": policy}, Events: eventWriter,
	}
	firewall, err := pgtest.StartFirewall(ctx, server.Addr, how)
	if err != nil {
		return err
	}
	defer func() {
		server.Halt() // or the firewall would wait for a visitor's open transaction
		err = errors.Join(err, firewall.Stop())
	}()
	fmt.Fprintf(out, "PostgreSQL is on %s and pgmoat on %s.\n", server.Addr, firewall.Addr)

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	t := tour{out: out, url: fmt.Sprintf("postgres://app:%s@%s/shop", password, firewall.Addr), events: linesOf(ctx, eventReader)}
	if err := t.give(ctx); err != nil || options.Exit {
		return err
	}

	// A restart leaves the tour's attack behind, so that the visitor's is what raises the status.
	admin, err := pgtest.FreeAddr(ctx)
	if err := errors.Join(err, firewall.Stop()); err != nil {
		return err
	}
	if err := t.awaitStop(ctx); err != nil {
		return err
	}
	how.Addr, how.Args = firewall.Addr, append(how.Args, "--admin", admin)
	restarted, err := pgtest.StartFirewall(ctx, server.Addr, how)
	if err != nil {
		return err
	}
	firewall = restarted
	console := "http://" + admin + "/"
	site, err := bank.Start(ctx, bank.Options{Server: server, Firewall: firewall.Addr, Console: console})
	if err != nil {
		return err
	}
	defer site.Close()
	fmt.Fprintf(out, "\nAttack a tiny bank with the firewall off and on, and watch the console.\n"+
		"Simulated customers have warmed pgmoat's profile, so the password x' OR name='chen is blocked too.\n\n    Bank:     %s\n    Console:  %s\n", site.URL, console)
	if options.Browse != nil {
		options.Browse(console)
		options.Browse(site.URL)
	}

	psql := "psql"
	if _, err := exec.LookPath(psql); err != nil {
		psql = server.Program(psql)
	}
	fmt.Fprintf(out, "\nOr try it from another terminal. Events appear here, and Ctrl-C cleans up.\n\n    %s %s\n\n", psql, t.url)
	for {
		select {
		case event := <-t.events:
			fmt.Fprintln(out, event)
		case <-firewall.Exited():
			return fmt.Errorf("pgmoat ended:\n%s", firewall.LogText())
		case <-ctx.Done():
			return nil
		}
	}
}

func linesOf(ctx context.Context, r io.Reader) <-chan string {
	lines := make(chan string)
	go func() {
		scanner := bufio.NewScanner(r)
		scanner.Buffer(nil, 1<<20) // far above the cap on an event
		for scanner.Scan() {
			select {
			case lines <- scanner.Text():
			case <-ctx.Done():
				return
			}
		}
	}()
	return lines
}
