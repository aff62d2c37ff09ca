package pgtest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// makeCluster fills the server's data folder, from the cache if one is named and has a cluster.
func (s *Server) makeCluster(ctx context.Context, cache string) error {
	initdb := []string{"--pgdata=data", "--username=" + s.User, "--auth=reject", "--encoding=UTF8", "--locale=C", "--no-sync"}
	program, err := os.Stat(s.Program("postgres"))
	if err != nil {
		return err
	}
	key := sha256.Sum256(fmt.Append(nil, s.binDir, program.ModTime().Unix(), program.Size(), initdb))
	cached, data := filepath.Join(cache, fmt.Sprintf("%x", key[:8])), s.dir.file("data")
	if _, missing := os.Stat(cached); cache != "" && missing == nil {
		err = copyCluster(data, cached)
	} else if err = s.run(ctx, "", "initdb", initdb...); err == nil && cache != "" {
		keep(cached, data)
	}
	if err != nil {
		return err
	}
	return s.run(ctx, fmt.Sprintf("ALTER ROLE %s PASSWORD '%s'\n", s.User, s.Password),
		"postgres", "--single", "-F", "-D", "data", "-c", "exit_on_error=on", "-c", "password_encryption=scram-sha-256", "postgres")
}

func (s *Server) run(ctx context.Context, input, program string, args ...string) error {
	cmd := s.dir.command(ctx, s.Program(program), args...)
	cmd.Stdin = strings.NewReader(input)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, explainStart(cmd, err), output)
	}
	return nil
}

// keep puts a whole cluster in the cache or none. A failure only costs the next server an initdb.
func keep(cached, data string) {
	_ = os.MkdirAll(filepath.Dir(cached), 0o700)
	draft, err := os.MkdirTemp(filepath.Dir(cached), "draft-")
	if err != nil {
		return
	}
	defer os.RemoveAll(draft)
	if os.CopyFS(draft, os.DirFS(data)) == nil {
		_ = os.Rename(draft, cached)
	}
}

func copyCluster(data, cached string) error {
	if err := os.Mkdir(data, 0o700); err != nil {
		return err
	}
	if err := os.CopyFS(data, os.DirFS(cached)); err != nil {
		return err
	}
	return filepath.WalkDir(data, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return handOver(path)
	})
}
