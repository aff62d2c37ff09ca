package clientsuite

import (
	"io"
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

func script(name, text string) Client { return Client{Name: name, Run: []string{"sh", "-ec", text}} }

func TestRecordsBothProtocols(t *testing.T) {
	client := script("both", `
		PGSSLMODE=prefer psql -Xc "SELECT '<a>'"
		echo 'SELECT :n::int' | pgbench --no-vacuum --protocol=extended --transactions=1 --define=n=1 --file=-`)
	var out strings.Builder
	count, err := client.Record(t.Context(), pgtesting.Shared(t), &out)
	const start = `{"client":"both","user":"both","database":"both","sql":"SELECT `
	if err != nil || count != 2 || !strings.HasPrefix(out.String(), start+"'<a>'\"}\n"+start+"$1::int") {
		t.Errorf("got %d statements and the error %v:\n%s", count, err, out.String())
	}
}

func TestFailuresAreReported(t *testing.T) {
	for want, client := range map[string]Client{
		"division by zero":  script("wrong", "psql -Xc 'SELECT 1/0'"),
		"sent no statement": script("silent", "true"),
	} {
		if _, err := client.Record(t.Context(), pgtesting.Shared(t), io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLoadChoosesByName(t *testing.T) {
	if clients, err := Load("../../../clients", []string{"psql"}); err != nil || len(clients) != 1 || !clients[0].Shop {
		t.Errorf("got %v and the error %v", clients, err)
	}
	if _, err := Load("../../../clients", []string{"mysql"}); err == nil || !strings.Contains(err.Error(), "choose from psql, ") {
		t.Errorf("got %v, want the list of clients", err)
	}
}
