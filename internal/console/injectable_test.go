package console_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/internal/profile"
)

func TestAnHonestQuoteIsAWarningAboutTheCode(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	conn := s.connect()
	const login = "SELECT name FROM users WHERE name = '%v' AND password = 'a'"
	for i := range profile.UsualRuns {
		s.send(conn, fmt.Sprintf(login, i))
	}
	s.send(conn, fmt.Sprintf(login, "O'Brien"))
	s.AwaitEvent("event.action", "statement-injectable")
	for path, want := range map[string]string{
		"/api/v1/status":     `"status":"WARNING"`,
		"/api/v1/injectable": `"statement":"select name from users where name = «?» and password = ?"`,
	} {
		if got := s.request(path, "").body; !strings.Contains(got, want) || strings.Contains(got, "Brien") {
			t.Errorf("%s: %s", path, got)
		}
	}
	question := fmt.Sprintf(`{"sql": %q, "user": %q, "database": %q}`, fmt.Sprintf(login, "ann' OR name = 'x"), conn.Config().User, s.database)
	if got := s.request("/api/v1/explain", question, "Content-Type", "application/json").body; !strings.Contains(got, `"decided_by":"profile"`) {
		t.Errorf("the console does not ask the profile: %.300s", got)
	}
}
