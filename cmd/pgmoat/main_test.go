package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"pgmoat": main}) }

func TestScripts(t *testing.T) { testscript.Run(t, scriptParams(t, "testdata/script")) }

func scriptParams(t *testing.T, dir string) testscript.Params {
	t.Helper()
	return testscript.Params{
		Dir: dir, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			stored, err := filepath.Abs("../../testdata/v1")
			env.Setenv("V1", stored)
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": exitStatus,
			"await":  await,
			"port": func(ts *testscript.TestScript, _ bool, variable []string) {
				address, err := pgtest.FreeAddr(t.Context())
				ts.Check(err)
				ts.Setenv(variable[0], address)
			},
			"postgres": func(ts *testscript.TestScript, _ bool, settings []string) {
				startPostgres(t, ts, settings)
			},
		},
	}
}

// exitStatus is `status CODE PROGRAM ARGS...`: exec, expecting that exit status.
func exitStatus(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec(args[1], args[2:]...); err == nil || err.Error() != "exit status "+args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

// await is `await FILE REGEXP`: it waits until the file matches.
func await(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile(args[1])
	for range 3000 {
		if text, _ := os.ReadFile(ts.MkAbs(args[0])); pattern.Match(text) {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	ts.Fatalf("%s never matched %s:\n%s", args[0], args[1], ts.ReadFile(args[0]))
}

// startPostgres is `postgres [NAME=VALUE...]`. Afterwards `pgmoat serve` stands in
// front of that server, psql goes through it, $DIRECT goes past it, and $PGDATA
// is the server's folder.
func startPostgres(t *testing.T, ts *testscript.TestScript, settings []string) {
	t.Helper()
	options := pgtest.Options{Settings: map[string]string{}}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		options.Settings[name] = value
	}
	server, err := pgtest.Start(t.Context(), options)
	ts.Check(err)
	ts.Defer(func() { _ = server.Stop() })
	listen, err := pgtest.FreeAddr(t.Context())
	ts.Check(err)
	for _, variable := range append(server.Env(listen, "postgres"),
		"PGMOAT_LISTEN="+listen, "PGMOAT_UPSTREAM="+server.Addr,
		"DIRECT="+server.URL(server.Addr, "postgres"), "PGDATA="+filepath.Join(server.SocketDir, "data"),
		"PATH="+ts.Getenv("PATH")+string(filepath.ListSeparator)+filepath.Dir(server.Program("psql")),
	) {
		name, value, _ := strings.Cut(variable, "=")
		ts.Setenv(name, value)
	}
}
