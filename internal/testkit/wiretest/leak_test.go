package wiretest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/internal/daemon"
)

// Package guard tries all kinds of damage. This follows a few to every place that keeps statements.
func TestNothingThatIsWrittenOrServedHoldsAValue(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := newStack(t, withAdmin+"rules: [{name: all, when: {user: ['*']}, action: log}]", func(o *daemon.Options) {
		o.State, o.Learn = dir, filepath.Join(dir, "learned.yaml")
	})
	conn := s.connect()
	for _, sql := range []string{
		`UPDATE "users SET password='hunter' WHERE "id"=1`,
		`UPDATE users SET name='5' 10', password='hunter@b.c', w='6' 2'`,
		`ALTER ROLE nobody PASSWORD "hunter"`,
		`SET app.token = "hunter"`,
		`SELECT id AS last FROM users WHERE password = 'hunter'`,
	} {
		_ = execScript(t, conn, sql)
	}
	s.AwaitEvent("db.query.text", "SELECT id AS last FROM users WHERE password = '?'")
	_, alerts := s.get("/api/v1/alerts")
	conn.Close(t.Context())
	s.Stop(t.Context())
	outputs := map[string]string{"the console": alerts, "the log": s.Log()}
	for _, name := range []string{"history.json", "learned.yaml"} {
		outputs[name] = string(must(os.ReadFile(filepath.Join(dir, name))))
	}
	for name, text := range outputs {
		want(t, name+" holds the last statement", strings.Contains(text, "last"), true)
	}
	for _, entry := range must(os.ReadDir(dir)) {
		outputs[entry.Name()] = string(must(os.ReadFile(filepath.Join(dir, entry.Name()))))
	}
	for name, text := range outputs {
		want(t, name+" holds the secret", strings.Contains(text, "hunter"), false)
	}
}
